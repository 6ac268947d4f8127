//! What `diff` prints.

use tendle_workspace::{ChangeSet, Style};

use crate::support::{CONTENTS, Project};

const HOSTILE: &str = r#"printf '\033]0;title\007\rover \302\233 \342\200\256 \351\n' >>text
    touch "$(printf 'name\033[2J\n\351')"; ln -s "$(printf 'target\033[2J')" hostile"#;

fn patch(set: &ChangeSet, style: Style) -> String {
    let mut bytes = Vec::new();
    set.changes.iter().try_for_each(|change| change.write_patch(style, &mut bytes)).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn git_turns_the_original_into_the_session_with_the_patch() {
    for work in [
        "sed -i -e 1d -e s/^8$/x/ -e '15a\\\ny' -e s/^23$/z/ -e 40d text",
        r"printf '\r\nc\r\n' >>crlf; printf end >>text; chmod +x text empty",
        r"printf '\0\1' >>binary; head -c 700000 /dev/urandom >random",
        "rm binary empty link text; touch new; echo file >link; ln -s crlf text",
        r#"echo a | tee 'sp ace' 'quo"te' 日本 "$(printf 'tab\tbed')"; touch 'em pty'; : >text"#,
        HOSTILE,
    ] {
        let project = Project::in_git(
            r"seq 40 >text; printf 'a\r\nb' >crlf; printf 'a\0' >binary; touch empty; ln -s text link",
        );
        let session = project.session();
        std::fs::write(project.home().join("patch"), patch(&session.work(work), Style::Exact))
            .unwrap();
        project.sh("git apply ../patch");
        assert_eq!(project.contents(), session.sh(CONTENTS), "{work}");
    }
}

#[test]
fn neither_style_can_drive_a_terminal() {
    let set = Project::new("touch text").session().work(HOSTILE);
    for style in [Style::Exact, Style::Readable] {
        let patch = patch(&set, style);
        assert!(patch.chars().all(|c| c == '\n' || (' '..='~').contains(&c)), "{patch:?}");
    }
    let spelt_out = r"+\u{1b}]0;title\u{7}\rover \u{9b} \u{202e} \xe9";
    assert!(patch(&set, Style::Readable).contains(spelt_out));
}
