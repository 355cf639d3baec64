#[test]
fn the_lab_files_in_the_docs_are_sound() {
    for page in [
        include_str!("../../../../docs/lab-files.md"),
        include_str!("../../../../docs/networks.md"),
    ] {
        let examples = Vec::from_iter(page.split("```wcl\n").skip(1));
        assert!(!examples.is_empty());
        for example in examples {
            let (text, _) = example.split_once("```").unwrap();
            assert_eq!(crate::file(text).refusals(), []);
        }
    }
}
