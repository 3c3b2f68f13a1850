import hostile


def test_the_page_loads_nothing_and_breaks_no_policy(visit, report, name):
    page = visit(name)
    assert page.requests == [report(name).as_uri()]
    assert page.complaints == []
    assert page.locator("script, [style], [src], a:not([href^='#'])").count() == 0
    assert page.evaluate("getComputedStyle(document.body).maxWidth") != "none", "the style was refused"


def test_the_policy_would_stop_what_got_past_the_escaping(visit):
    page = visit("one-host")
    blocked = page.evaluate("""() => new Promise(resolve => {
        const blocked = new Set();
        document.addEventListener('securitypolicyviolation', event => {
            if (blocked.add(event.effectiveDirective).size == 3) resolve([...blocked].sort());
        });
        setTimeout(() => resolve([...blocked].sort()), 10000);
        document.body.append(document.createRange().createContextualFragment(
            '<img src="planted.png"><style>h1{display:none}</style><script>window.ran = 1</script>'));
    })""")
    assert blocked == ["img-src", "script-src-elem", "style-src-elem"]
    assert page.evaluate("window.ran") is None


def test_hostile_text_stays_text(visit):
    # With the policy off, so that it is the escaping that is tested.
    page = visit("hostile", bypass_csp=True)
    text = page.locator("body").text_content()
    for planted in (getattr(hostile, name) for name in dir(hostile) if name.startswith("IN_")):
        assert planted in text
    assert page.locator("body :is(script, img, iframe, style, [onmouseover], [onerror])").count() == 0
    assert page.title().startswith("Hardware fault")
    assert "\x1b" not in text and "\u202e" not in text
