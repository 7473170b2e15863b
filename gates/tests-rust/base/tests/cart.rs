#[test]
fn empty() {
    assert_eq!(cart::total(&[]), 0);
}

#[test]
fn free() {
    assert_eq!(cart::total(&[0]), 0);
}
