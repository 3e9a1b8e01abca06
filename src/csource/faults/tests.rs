//! In these snippets `«old¦new»` is an edit, `//x` ends an executable line and `//!` one that must be found.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::csource::{TokenKind, tokens};

/// The golden (0) or the faulty (1) text.
fn side(snippet: &str, side: usize) -> String {
    snippet.split(['«', '»']).map(|part| part.split('¦').nth(side).unwrap_or(part)).collect()
}

fn marked(files: &[(&str, String)], marks: &[&str]) -> Vec<Location> {
    let mut locations = Vec::new();
    for (path, text) in files {
        let lines = (1..)
            .zip(text.lines())
            .filter(|(_, text)| marks.iter().any(|mark| text.ends_with(mark)));
        locations.extend(lines.map(|(line, _)| Location { file: path.to_string(), line }));
    }
    locations.sort();
    locations
}

fn derive(
    texts: &[Vec<(&str, String)>; 2],
    defines: [&[&str]; 2],
    executable: &[Location],
) -> Vec<Location> {
    let defines =
        defines.map(|defines| defines.iter().map(|define| define.to_string()).collect::<Vec<_>>());
    let [golden, faulty] = [0, 1].map(|side| Program {
        files: texts[side].iter().map(|(path, text)| (*path, text.as_bytes())).collect(),
        defines: &defines[side],
    });
    faulty_lines(&golden, &faulty, executable)
}

#[track_caller]
fn check_files(files: &[(&str, &str)], defines: [&[&str]; 2]) {
    let texts = [0, 1].map(|which| {
        files.iter().map(|&(path, text)| (path, side(text, which))).collect::<Vec<_>>()
    });
    assert_eq!(
        derive(&texts, defines, &marked(&texts[1], &["//x", "//!"])),
        marked(&texts[1], &["//!"])
    );
}

/// Checks a file whose faulty version also has `-DFAULT`.
#[track_caller]
fn check(snippet: &str) {
    check_files(&[("a.c", snippet)], [&[], &["FAULT"]]);
}

#[track_caller]
fn check_body(body: &str) {
    check(&format!("f(a, b) //x\nint a, b;\n{{\n{body}\n}} //x\n"));
}

#[test]
fn changed_and_added_lines_count_at_every_site() {
    check_body("a = «1¦2»; //!\n b++; //x\n«¦g(); //!\n» return a; //x");
}

#[test]
fn a_removal_counts_on_the_next_line_of_its_block() {
    check_body("a++; //x\n «b++;¦/* b++; */»\n g(); //!\n h(); //x");
    check_body("a++; //x\n «if (a)¦»\n g(); //!");
    check("f() { //x\n g(); //x\n «h();¦»\n } //!");
}

#[test]
fn a_removal_at_the_end_of_a_block_counts_on_the_previous_line() {
    check_body("if (a) { //x\n g(); //!\n «return;¦»\n } else if (b) //x\n h(); //x");
    check_body("if (a) { //!\n «g();¦»\n }\n h(); //x");
    check_body("if (a) //x\n «{¦» g(); //!\n «b++; }¦» else\n h(); //x");
}

#[test]
fn an_ambiguous_removal_is_one_of_whole_statements() {
    check_body("«if (a) { g(); }\n¦» if (a) { //!\n h(); //x\n }");
    check_body("if (a) { //x\n g(); //x\n }\n«if (b) { g(); }\n¦» h(); //!");
    check_body("g(); //x\n#ifndef FAULT\n h(); g();\n#endif\n b++; //!");
    check_body("#ifndef FAULT\n g(); h();\n#endif\n g(); //!\n b++; //x");
}

#[test]
fn braces_are_a_site_only_on_their_own() {
    check_body("«if (a) {¦»\n g(); //!\n h(); //x\n «}¦»\n b++; //x");
    check_body("if (a) //x\n «{¦»\n g(); //!\n h(); //x\n «}¦»\n b++; //!");
}

#[test]
fn statements_that_trade_places_both_count() {
    check_body("«g();¦h();» //!\n «h();¦g();» //!\n b++; //x");
    check_body("if (a) //x\n «g();¦h();» //!\n else\n «h();¦g();» //!\n b++; //x");
}

#[test]
fn a_change_in_a_long_statement_counts_on_its_line_if_that_is_executable() {
    check_body("if (a //x\n && b «<¦>» 1) //!\n g(); //x");
    check_body("g(a, //!\n «1¦2»,\n h()); //!\n b++; //x");
}

#[test]
fn removing_part_of_a_condition_changes_its_line() {
    check_body("if (g(a) «&& g(b)¦» //!\n && g(1)) //x\n h(); //x");
    check_body("if (g(a) && //x\n «g(b) &&¦» g(1)) //!\n h(); //x");
    check_body("if (a «&& 1¦» //!\n «|| g(b)¦»\n || g(1)) //x\n h(); //x");
}

#[test]
fn a_macro_counts_where_it_is_used_even_through_others() {
    check(
        "#define N «1¦2»\n#define M (N + M)\n#define P(N) N\nf() { //x\n g(N); //!\n g(M); //!\n g(P(1), \"N\"); //x\n}",
    );
    check("#define F«¦ »(x) -1\nf() { //x\n g(F); //!\n}");
}

#[test]
fn a_macro_counts_only_while_its_definition_holds() {
    check("#define N «1¦2»\nf() { g(N); } //!\n#undef N\n#define N 3\nh() { g(N); } //x");
}

#[test]
fn a_macro_that_became_empty_is_a_removal() {
    check(
        "#define STEP «g()¦»\nf() { //x\n STEP;\n h(); //!\n#ifdef DEBUG\n STEP;\n#endif\n h(); //x\n}",
    );
}

#[test]
fn a_name_that_no_line_uses_counts_through_what_it_declares() {
    check("#define N «1¦2»\nint t[N], u;\nf() { //x\n t[0]++; //!\n u++; //x\n}");
    check("#define N «1¦2»\nint t[N];\nf() { //x\n t[0]++; //x\n g(N); //!\n}");
    check("typedef «int¦char» T;\nf() { //x\n T *p;\n g(p); //!\n g(); //x\n}");
    check("struct s { int a; «int pad;¦» };\nf() { //x\n g(sizeof (struct s)); //!\n g(s); //x\n}");
}

#[test]
fn only_the_changed_declarator_counts() {
    check("int t[] = {1,\n «2¦3»}, u, (*v)();\nf() { //x\n t[0]++; //!\n u++; //x\n v(); //x\n}");
    check("«long¦int» t[2], u, (*v)();\nf() { //x\n t[0]++; //!\n u++; //!\n v(); //!\n}");
}

#[test]
fn locals_parameters_and_members_hide_a_global() {
    check(
        "int n = «1¦2»;
        #define NEXT (n + 1)
        f(n) int n; { return n; } //x
        int g(char *n) { return NEXT; } //x
        h() { //x
            { T n;
              n++; } //x
            p->n++; //x
            n++; //!
            { extern int n;
              return NEXT; } //!
        }",
    );
}

#[test]
fn a_local_or_parameter_counts_in_its_scope() {
    check_body("{ «double¦float» n;\n g(n); //!\n { int n;\n g(n); } //x\n }\n g(n); //x");
    check("f(a) //x\n «long¦int» a;\n{\n g(a); //!\n}\nh() { g(a); } //x");
    check_body("int n «= 0¦»;\n g(); //x\n g(n); //!");
    check_body("int n = «0¦1»; //!\n g(n); //x");
}

#[test]
fn a_removed_local_counts_where_its_name_now_means_another() {
    check("int n;\nf() { //x\n «int n;¦»\n g(); //x\n n++; //!\n}\nh() { n++; } //x");
    check_body("«{ int a; g(a); }¦»\n h(); //!\n a++; //x");
}

#[test]
fn a_member_counts_where_it_is_selected() {
    check(
        "struct s { «int¦char» n; int m; } v;\nf(n) { //x\n v.n++; //!\n v.m++; //x\n n++; //x\n}",
    );
}

#[test]
fn an_enumeration_constant_changes_those_that_count_on_from_it() {
    check(
        "enum { A, B = «2¦3», C, D = 9 };\nf() { //x\n g(A); //x\n g(B); //!\n g(C); //!\n g(D); //x\n}",
    );
}

#[test]
fn a_label_counts_at_its_jumps_and_a_case_where_it_leads() {
    check_body("goto out; //!\n «out:¦»\n g(); //!\n h(); //x\n «¦out:»\n b++; //!");
    check_body("switch (a) { //x\n case 1: //x\n case «2¦3»:\n g(); //!\n h(); //x\n }");
}

#[test]
fn a_return_type_counts_on_the_header() {
    check("«long¦int»\nf() //!\n{ return 1; } //x\ng() { f(); } //x");
}

#[test]
fn names_reach_across_files_unless_they_are_static() {
    let files = [
        (
            "a.c",
            "#include \"sub/t.def\"\nstatic int n = «1¦2»;\nf() { //x\n n++; //!\n t[0]++; //!\n}",
        ),
        ("b.c", "int n;\ng() { //x\n n++; //x\n}"),
        ("sub/t.def", "static int t[] = {«1¦2»};"),
        ("a.c.old", "#define n «1¦2»"),
    ];
    check_files(&files, [&[], &[]]);
}

#[test]
fn guards_of_every_form_select_the_fault() {
    check_body("#ifdef FAULT\n a--; //!\n#else\n a++;\n#endif\n g(); //x");
    check_body("  # ifndef FAULT\n a++;\n  # endif\n g(); //!");
    check_body(
        "#if defined(OTHER)\n a = 1;\n#elif !defined FAULT\n a = 2;\n#else\n a = 3; //!\n#endif\n g(); //x",
    );
    check_body("#ifndef OTHER\n g(); //x\n#if FAULT\n h(); //!\n#endif\n#endif");
    check(
        "#ifdef FAULT\n#define N 1\nchar c;\n#else\n#define N 2\nint c;\n#endif\nf() { //x\n g(N); //!\n c++; //!\n}",
    );
}

#[test]
fn what_both_arms_of_a_guard_share_is_no_fault() {
    check_body("#ifdef FAULT\n g(); //x\n a--; //!\n#else\n g();\n a++;\n#endif");
}

#[test]
fn other_guards_do_not_upset_the_blocks() {
    check(
        "#ifdef __STDC__\nint f(int a) { //x\n#else\nint f(a) int a; {\n#endif
        #ifdef OTHER\n if (a) {\n#else\n if (!a) { //x\n#endif
        #if 0\n it's } gone\n#endif
        g(); //!\n#ifndef FAULT\n h();\n#endif\n }\n g(); //x\n}
        int n = «1¦2»;\nk() { n++; } //!\nm(n) { n++; } //x",
    );
}

#[test]
fn code_that_was_not_compiled_is_no_site() {
    check_body("#ifdef MSDOS\n a = «1¦2»;\n#endif\n g(); //x\n b = «1¦2»; //!");
    check("#ifdef MSDOS\nf() { «g();¦» }\n#endif\nh() { g(); } //x");
    check_body("#if 0\n a = «1¦2»;\n#endif\n g(); //x");
}

#[test]
fn a_defined_value_counts_where_it_is_used() {
    let source =
        "#ifndef N\n#define N 1\n#endif\nf() { //x\n g(N); //!\n#ifdef N\n g(); //x\n#endif\n}";
    check_files(&[("a.c", source)], [&[], &["N=2"]]);
    let source = "f() { //x\n g(N); //!\n g(M); //x\n#if N > 1\n h(); //!\n#endif\n}";
    check_files(&[("a.c", source)], [&["N=1", "M"], &["M=1", "N=2"]]);
}

#[test]
fn code_under_a_changed_condition_has_changed() {
    check_body("#«ifdef¦ifndef» X\n g(); //!\n#endif\n h(); //x");
    let source = "f() { //x\n#ifdef SEED\n g(); //!\n#else\n h();\n#endif\n h(); //x\n}";
    check_files(&[("a.c", source), ("seeds.h", "«/* #define SEED */¦#define SEED»")], [&[], &[]]);
}

fn every_line(text: &str) -> Vec<Location> {
    (1..=text.lines().count() as u32).map(|line| Location { file: "a.c".into(), line }).collect()
}

#[test]
fn layout_and_comments_change_nothing() {
    let program = "#define N (1 + 2)\nstruct s { int m; } t[N];\nf(a) char *a; {\n int i;\n\
                   for (i = 0; i < N; i++)\n if (a[i] «==¦!=» '\"') {\n g(\"/* x */\");\n }\n return t->m;\n}\n";
    let (golden, faulty) = (side(program, 0), side(program, 1));
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..200 {
        let mut reformatted = String::new();
        for token in tokens(golden.as_bytes()) {
            let gaps = ["", " ", "\t", "/* ; } */", "/*\n*/", " \\\n", "\r\n", " // {\n"];
            let allowed = if token.in_directive || token.kind == TokenKind::Directive {
                6
            } else {
                gaps.len()
            };
            reformatted += &golden[token.range];
            reformatted += gaps[..allowed].choose(&mut random).unwrap();
        }
        let lines = |old: &String, new: &String| {
            let found = derive(
                &[old, new].map(|text| vec![("a.c", text.clone())]),
                [&[], &[]],
                &every_line(new),
            );
            found.iter().map(|location| location.line).collect::<Vec<_>>()
        };
        assert!(lines(&golden, &reformatted).is_empty(), "{reformatted}");
        assert_eq!(lines(&reformatted, &faulty), [6], "{reformatted}");
    }
}

#[test]
fn any_text_gives_a_sorted_subset_of_the_executable_lines() {
    let pieces: Vec<&str> = "{|{|}|}|(|)|[|]|;|;|,|=|:|*|.|a|b|1|\"C\"|int|struct|enum|static|if|else|case|goto|f(a)|f() {|\n|\n\
        |\n#if a\n|\n#ifdef FAULT\n|\n#else\n|\n#endif\n|\n#define a |\n#define b(|\n#undef a\n"
        .split('|')
        .collect();
    let mut random = ChaCha8Rng::seed_from_u64(4);
    for _ in 0..5000 {
        let mut words: Vec<&str> = (0..40).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        let golden = words.join(" ");
        for _ in 0..3 {
            words[random.random_range(0..40)] = pieces.choose(&mut random).unwrap();
        }
        let faulty = words.join(" ");
        let mut executable = every_line(&faulty);
        executable.retain(|_| random.random_bool(0.5));
        let found = derive(
            &[golden, faulty].map(|text| vec![("a.c", text)]),
            [&[], &["FAULT"]],
            &executable,
        );
        assert!(
            found.is_sorted_by(|a, b| a < b)
                && found.iter().all(|location| executable.contains(location))
        );
    }
}

/// Repeated words let a removal slide up to an insertion at the statement's start.
#[test]
fn any_rewording_of_a_statement_is_found_on_its_lines() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    for _ in 0..5000 {
        let [old, new] = [0; 2].map(|_| {
            let words = (0..8).map(|_| *["a", "b", "c", "d", "\n"].choose(&mut random).unwrap());
            format!("f() {{\n{} e; }}\n", Vec::from_iter(words).join(" "))
        });
        let is_same = old.split_whitespace().eq(new.split_whitespace());
        let texts = [&old, &new].map(|text| vec![("a.c", text.clone())]);
        let found = derive(&texts, [&[], &[]], &every_line(&new));
        assert!(found.is_empty() == is_same && found.iter().all(|it| it.line > 1), "{old}{new}");
    }
}
