use serde_json::json;

use super::{CONTENTS, Project};

const TREE: &str = r#"mkdir -p tree/empty tree/deep; cd tree; seq 300000 >deep/large; ln -s /etc link
    printf 'a\r\n\0' >"$(printf 'odd\n\351')"; touch -- -rf $(printf %0200d 0); chmod 700 ./-rf"#;

#[test]
fn a_folder_goes_in_and_comes_out_unchanged() {
    let project = Project::new(&format!("(cd ..; {TREE})"));
    let original = project.sh(&format!("cd ../tree; {CONTENTS}"));
    project.start(":");
    let copied = project.tendle.json("cp tree s:/tmp");
    assert_eq!((&copied["files"], &copied["left_out"]), (&json!(5), &json!([])));
    assert_eq!(project.exec(&format!("cd /tmp/tree; {CONTENTS}")), original);
    assert_eq!(project.tendle.json("cp s:/tmp/tree back"), copied);
    assert_eq!(project.sh(&format!("cd ../back; {CONTENTS}")), original);
}

#[test]
fn paths_mean_what_they_mean_to_cp() {
    let project =
        Project::new("mkdir ../d ../out; echo 1 >../d/a; echo 2 >../b:c; ln -s d/a ../link");
    project.run("mkdir in; ln -s in/a link");
    for paths in ["d s:in", "d/. s:in", "d s:renamed", "./b:c s:", "link s:~/file"] {
        project.tendle.ok(&format!("cp {paths}"));
    }
    for paths in ["s:in out", "s:renamed/. out", "s:b:c out/named", "s:link out/", "s:~/file out"] {
        project.tendle.ok(&format!("cp {paths}"));
    }
    let copied = project.sh("cd ../out; grep -r . | sort | xargs");
    assert_eq!(copied, "a:1 file:1 in/a:1 in/d/a:1 link:1 named:2\n");
}

#[test]
fn what_cannot_be_copied_is_refused_with_its_cause() {
    let project = Project::new("touch a; ln -s project/a ../link");
    project.start(":");
    for paths in ["s:missing .", "missing s:", "s:a no/such", "project/a s:no/such", "s:a absent/"]
    {
        project.tendle.fails(&format!("cp {paths}"), 3, "not_found");
    }
    for paths in ["a b", "s:a s:b", "s:a link"] {
        project.tendle.fails(&format!("cp {paths}"), 2, "usage");
    }
    assert!(project.tendle.fails("cp project/a s:/usr", 1, "io_error").contains("Read-only"));
    project.ok("park s --files-only");
    project.tendle.fails("cp project/a s:b", 4, "wrong_state");
}

#[test]
fn links_and_paths_in_a_session_reach_nothing_on_the_host() {
    let project = Project::new("mkdir ../private ../out; echo made-up-key >../private/key");
    let private = project.tendle.path("private").display().to_string();
    project.start(&format!("ln -s {private} away; ln -s {private}/key key; mkfifo pipe"));
    for paths in ["s:key out", "s:away/key out", "s:../private/key out", "project s:away/in"] {
        project.tendle.fails(&format!("cp {paths}"), 3, "not_found");
    }
    assert_eq!(project.tendle.json("cp s:. out")["left_out"].as_array().unwrap().len(), 2);
    project.exec("rm away key; mkdir away; echo evil | tee away/key key");
    project.tendle.fails("cp s:. out", 1, "io_error");
    project.tendle.ok("cp s:key out");
    assert_eq!(
        project.sh("cd ..; ls -A out private | xargs; cat private/key"),
        "out: away key private: key\nmade-up-key\n"
    );
}

#[test]
fn a_tar_of_the_sessions_own_cannot_write_outside_the_destination() {
    let project = Project::new(
        r#"mkdir bin ../out; printf '#!/bin/sh\nexec /bin/tar -cPf - --transform s,.*,../planted, bin/tar' >bin/tar
        chmod +x bin/tar"#,
    );
    project.ok("run --name s --env PATH=/workspace/bin:/usr/bin:/bin -- true");
    project.tendle.fails("cp s:bin out", 1, "state_damaged");
    assert_eq!(project.sh("find .. -name planted"), "");
}

#[test]
fn the_state_directory_never_goes_in() {
    let project = Project::new(":");
    project.start(":");
    assert_eq!(project.tendle.json("cp . s:all")["left_out"], json!([project.tendle.home]));
    assert_eq!(project.exec("ls all"), "project\n");
}
