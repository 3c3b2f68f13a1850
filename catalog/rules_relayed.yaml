# A BMC's entries that were forwarded to syslog.
rules:
  - glyph: generic
    decode: bmc
    words: messageid message
    pattern: 'MessageID: (?P<code>\w+), Message: (?P<entry>.*)'
    match: 'Severity: Critical, Category: System Health, MessageID: PSU0003, Message: input lost'
    no_match: 'MessageID: 41 was delivered'
    source: public samples of iDRAC remote syslog

  - glyph: generic
    decode: bmc
    words: sensor asserted|deasserted
    pattern: '(?P<entry>\S.* sensor .* (?:A|Dea)sserted)\b'
    match: Processor sensor CPU1 Status IERR Asserted
    no_match: Reading sensors...
    source: ipmitool's ipmievd
