glyphs:
  site.alarm: {category: cooling, role: cause, severity: warning, hardware: true, limit: 3, summary: an alarm, action: Call.}
rules:
  - glyph: site.alarm
    words: cdu alarm|fault
    pattern: 'CDU (?P<component>\S+) (?:alarm|fault) (?P<value_code>\d+)'
    match: CDU row4 alarm 7
    no_match: CDU row4 is fine
    source: a runbook
