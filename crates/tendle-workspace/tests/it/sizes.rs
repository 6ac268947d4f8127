//! The totals of a session's work.

use tendle_workspace::Size;

use crate::support::Project;

#[test]
fn lines_count_as_in_a_diff_and_binary_or_large_files_only_as_files() {
    let project = Project::in_git("seq 3 | tee a gone private tool; echo '*.log' >.gitignore");
    let mut session = project.session();
    let set = session.work(
        r"seq 2 5 >a; rm gone; chmod 600 private; chmod +x tool; seq 9 >x.log
        printf '\0\n' >binary; seq 500000 >large",
    );
    assert_eq!(session.size(), Size { files: 5, added: 2, removed: 4 });
    assert_eq!(set.changes.len(), 5);
    session.mark_applied(&set);
    assert_eq!(session.size(), Size::default());
}
