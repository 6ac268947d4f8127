use tendle_forge::{inert, title};

/// Shows each split as a dot.
fn shown(text: String) -> String {
    text.replace('\u{200B}', "·")
}

#[test]
fn ordinary_markdown_stays_as_it_is() {
    let text = "# Why\n\n- `a < b` & **c**, by me@example.com\n- [the docs](https://example.com/a/1)\n\n\
                ```rust\n// Größe\nlet v: Vec<u8> = vec![&a];\n```";
    assert_eq!(inert(text), text);
}

#[test]
fn what_would_act_is_split() {
    for expected in [
        "@·me, (@·org/team) and \\@·you",
        "Closes #·1, GH-·2, gh\\-·3, o/r#·4 and !·5",
        "https://github.com/o/r/issues/·1 [x](/o/r/pull/·2) /o/r/%69ssues/·%33",
        "<·img src=x> <·/details> <·!-- hidden --> <·?php",
        "!·[a](b) [·[c.png]]",
        "[hidden]·: https://example.com",
        "&·#·64;me &·commat;me",
        "·/approve\n  ·/close",
        "> `·``\n- ~·~~\n$·$",
        "[·skip ci]\ns·kip-checks: true",
        "```\n@·bot merge\n·/approve\nfixes #·1 <·!-- a -->\n```",
    ] {
        assert_eq!(shown(inert(&expected.replace('·', ""))), expected);
    }
}

#[test]
fn hidden_characters_are_dropped_and_hide_nothing() {
    let text = "a\u{202E}b\u{1B}\0\u{E0041} #\u{200B}1 @\u{7}me\r/go\r\nend";
    assert_eq!(shown(inert(text)), "ab #·1 @·me\n·/go\nend");
}

#[test]
fn a_fence_is_closed_and_cannot_be_left_early() {
    assert_eq!(inert("~~~py\nopen"), "```py\nopen\n```");
    assert_eq!(inert("- a\n  ```\n  b\n<b>"), "- a\n```\nb\n<b>\n```");
    assert_eq!(inert("~~~\n```\n<b>\n~~~"), "````\n```\n<b>\n````");
    assert_eq!(inert("```mermaid\na\n```"), "```\na\n```");
}

#[test]
fn a_long_text_is_cut_and_still_closed() {
    for unit in ["é", "@a ", "`a", "```\n", "["] {
        let safe = inert(&format!("~~~\n{}", unit.repeat(70_000)));
        assert!((20_000..=60_000).contains(&safe.len()), "{unit}: {}", safe.len());
        assert!(safe.ends_with("```\n\n(cut short)"));
    }
}

#[test]
fn any_mixture_is_safe_and_stays_the_same_a_second_time() {
    let pieces = ["@", "a", "#", "1", "\n", "```", "~~~", " ", "<", "!", "[", "\u{200B}", "é", "/"];
    let mut state = 1_usize;
    for _ in 0..5000 {
        let piece = |_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            pieces[(state >> 33) % pieces.len()]
        };
        let text: String = (0..12).map(piece).collect();
        let safe = inert(&text);
        assert!(!["#1", " @a", "\n@a", "\n/a"].iter().any(|it| safe.contains(it)), "{text:?}");
        assert_eq!(inert(&safe).trim_end(), safe.trim_end(), "{text:?}");
    }
}

#[test]
fn an_ordinary_title_stays_byte_for_byte() {
    let longest = "é".repeat(100);
    for text in [
        "Return Option<Vec<u8>> from `parse`",
        "fix(api)!: handle a < b && c, in C#",
        "[docs] Bump left-pad@1.3.0  for Zoë",
        "Skip empty lines in a[i]",
        &longest,
    ] {
        assert_eq!(title(text), text);
    }
}

#[test]
fn a_title_is_one_short_line_that_cannot_act() {
    assert_eq!(shown(title(" Fix #1\n\nfor @me <b>\u{202E}")), "Fix #·1 for @·me <·b>");
    assert_eq!(title(&"é".repeat(101)), "é".repeat(99) + "…");
    assert_eq!(title("\n\0"), "Untitled");
    for words in ["skip ci", "CI SKIP", "no ci", "skip actions", "actions skip", "skip-ci"] {
        assert_eq!(shown(title(&format!("Fix [{words}]"))), format!("Fix [·{words}]"));
    }
    assert_eq!(shown(title("Fix ***NO_CI***")), "Fix ***·NO_CI***");
}
