# Attestation: Keylime, the TPM, IMA, Secure Boot and SPDM.
rules:
  - glyph: trust.attestation
    words: polling stopping failed
    pattern: 'Agent (?P<component>\S+) failed, stopping polling'
    match: keylime.verifier - WARNING - Agent n17 failed, stopping polling
    no_match: keylime.verifier - INFO - Agent n17 removed, stopping polling
    source: keylime/keylime pull request 1489

  - glyph: trust.ima
    words: hashes|allowlist|ima match|found
    pattern: 'Hashes for file .* don.t match|File not found in allowlist|IMA measurement list does not match'
    match: keylime.ima - WARNING - Hashes for file /usr/bin/ping don't match 0a
    no_match: 'keylime.tpm - INFO - Checking IMA measurement list on agent: n17'
    source: keylime/keylime issue 110; the other wordings are unverified

  - glyph: trust.attestation
    words: keylime error pcr|quote|boot
    pattern: 'keylime\.(?:tpm|ima|measured_boot) - ERROR - .*(?:PCR|[Qq]uote|[Bb]oot)'
    match: keylime.tpm - ERROR - Measured Boot PCR 0 in policy, but no measurement list provided
    no_match: keylime.tpm - INFO - PCR(s) 7 found in TPM quote
    source: keylime/keylime issue 1725; the other wordings are unverified

  - glyph: trust.attestation
    words: match|mismatch quote|measurement|measured|expected|golden|policy
    pattern: '(?i)\bPCR[ #\[]*\d+\b.*(?:does not match|mismatch)'
    match: 'PCR #0: 3d45 from quote does not match expected value'
    no_match: 'PCR #0 from quote matches the expected value'
    source: Keylime source

  - glyph: trust.attestation
    words: quote validation|verification|check failed
    pattern: '(?i)\bquote (?:validation|verification|check) failed'
    match: Quote validation failed for agent x
    no_match: Quote validation passed, 0 failed
    source: unverified

  - glyph: trust.attestation
    words: attestation|spdm failed|failure
    pattern: '(?i)\b(?:attestation|SPDM)(?: (?:report|quote|measurements?|verification|authentication|check|has)){0,3}:? fail(?:ed|ure)\b|\bfailed (?:\w+ )?attestation'
    match: GPU attestation report verification failed
    no_match: attestation passed, 0 failed
    source: unverified

  - glyph: trust.tpm
    words: tpm error|timed|failed|failure
    pattern: 'tpm tpm\d+: .*(?:Operation Timed out|tpm_(?:try_)?transmit: .*error|self.?test failed|failure mode|A TPM error .* (?:self ?test|extend))'
    match: 'tpm tpm0: Operation Timed out'
    no_match: 'ima: No TPM chip found, activating TPM-bypass!'
    source: unverified

  - glyph: trust.tpm
    words: ima communicating tpm
    pattern: 'ima: Error Communicating to TPM'
    match: 'ima: Error Communicating to TPM chip, result: -62'
    no_match: 'ima: Allocated hash algorithm: sha256'
    source: unverified

  - glyph: trust.ima
    words: appraise cause
    pattern: 'op=.?appraise_data.? cause=.?(?:invalid|missing)-'
    match: 'audit: type=1800 op=appraise_data cause=invalid-hash comm="bash" res=0'
    no_match: 'audit: type=1805 action=appraise res=1'
    source: unverified

  - glyph: trust.secure_boot
    words: rejected|restricted|violation
    pattern: 'Loading of (?:unsigned module|module with [\w ]+) is rejected|unsigned module loading is restricted|(?i:secure ?boot violation|Verification failed: .*Security Violation)'
    match: Loading of unsigned module is rejected
    no_match: 'nvidia: module verification failed: signature and/or required key missing - tainting kernel'
    source: Linux module-signing source, for "is rejected"; the other wordings are unverified
