//! The mutants of small functions, and the programs that hold them.

use std::collections::BTreeSet;

use super::*;

/// The mutants of a function's body, when preprocessing turns `written` into `expanded`.
fn mutable(written: &str, expanded: &str) -> (Mutable, String) {
    let whole =
        |body| format!("typedef int T; enum {{ E }}; int f(int a, int b, int *p) {{\n{body}\n}}\n");
    let (source, text) = (whole(written), format!("# 1 \"f.c\"\n{}", whole(expanded)));
    let program = csource::Program { files: vec![("f.c", source.as_bytes())], defines: &[] };
    (Mutable::new(vec![text.into()], &program), source)
}

/// The body as each of an operator's mutants makes it.
fn edited(written: &str, expanded: &str, operator: Operator) -> BTreeSet<String> {
    let (program, source) = mutable(written, expanded);
    let edits = program.mutants.iter().filter(|it| it.operator == operator).flat_map(|it| &it.edit);
    let body = |edit: &Edit| {
        let changed = String::from_utf8(edit.apply(source.as_bytes()).unwrap()).unwrap();
        changed.lines().nth(1).unwrap().to_owned()
    };
    edits.map(body).collect()
}

#[track_caller]
fn check(body: &str, operator: Operator, expected: &[&str]) {
    assert_eq!(edited(body, body, operator), expected.iter().map(ToString::to_string).collect());
}

#[test]
fn each_operator_makes_its_changes() {
    use Operator::*;
    check("return a == b;", Relational, &["return a != b;", "return a <= b;", "return a >= b;"]);
    check("a <<= b++;", Arithmetic, &["a >>= b++;", "a <<= b--;"]);
    check("return a && b;", Logical, &["return a || b;", "return  b;", "return a ;"]);
    check("a = p[5];", Constant, &["a = p[6];", "a = p[4];", "a = p[0];"]);
    check("a = E;", Constant, &["a = (E + 1);", "a = (E - 1);"]);
    check(
        "if (!a || b < a);",
        Negation,
        &["if (!(!a || b < a));", "if (a || b < a);", "if (!a || !(b < a));"],
    );
    check(
        "for (a = b;; a++) break;",
        Deletion,
        &["for (;; a++) break;", "for (a = b;; ) break;", "for (a = b;; a++) ;"],
    );
}

#[test]
fn prefixes_types_and_unevaluated_code_are_left_alone() {
    for body in [
        "T *q = (T *)&a;",
        "a = (T)-b;",
        "a = sizeof(int[2 + 1]);",
        "a = _Generic(b + 1, int: b);",
        "static int s = 1 + 2;",
        "p = (void *)0;",
    ] {
        check(body, Operator::Arithmetic, &[]);
        check(body, Operator::Constant, &[]);
    }
    check("T x = a; U *y; return a;", Operator::Deletion, &[]);
    check(
        "a = sizeof(T) - b;",
        Operator::Arithmetic,
        &["a = sizeof(T) + b;", "a = sizeof(T) * b;"],
    );
}

#[test]
fn a_change_never_joins_two_tokens() {
    check("return a**p;", Operator::Arithmetic, &["return a+ *p;", "return a/ *p;"]);
    check("return!a||b;", Operator::Negation, &["return a||b;", "return!a|| !b;"]);
}

#[test]
fn an_edit_takes_a_macro_whole_or_leaves_it() {
    let (written, expanded) =
        ("if (a < MAX(b, 1) && b == END);", "if (a < ((b) > (1) ? (b) : (1)) && b == 7);");
    let changes = |operator| Vec::from_iter(edited(written, expanded, operator));
    assert_eq!(
        changes(Operator::Constant),
        [
            "if (a < MAX(b, 1) && b == 0);",
            "if (a < MAX(b, 1) && b == 6);",
            "if (a < MAX(b, 1) && b == 8);"
        ]
    );
    assert!(changes(Operator::Negation).contains(&"if (!(a < MAX(b, 1)) && b == END);".into()));
    assert_eq!(changes(Operator::Relational).len(), 5 + 3);
    assert!(changes(Operator::Relational).iter().all(|body| body.contains("MAX(b, 1)")));
}

#[test]
fn a_line_that_is_not_the_sources_has_no_edits() {
    let (program, _) = mutable("a = b + 1;", "b = a + 1;");
    assert!(!program.mutants.is_empty() && program.mutants.iter().all(|it| it.edit.is_none()));
}

#[test]
fn a_header_has_the_same_mutants_in_every_unit() {
    let text = Vec::from("# 1 \"h.h\"\nstatic int f(int a) { return a << a; }\n");
    let program =
        Mutable::new(vec![text; 2], &csource::Program { files: Vec::new(), defines: &[] });
    let texts = Schema::new(&program, 0..program.mutants.len()).texts();
    assert_eq!(program.mutants.iter().filter(|it| it.operator == Operator::Arithmetic).count(), 1);
    assert!(texts.iter().all(|text| String::from_utf8_lossy(text).contains("return a >> a")));
}
