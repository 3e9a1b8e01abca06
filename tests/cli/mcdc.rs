//! MC/DC data, against vectors derived from the sources and against a plain evaluator.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::lab::{Lab, assert_has, snapshot};

const DATA: &str = "spectra s --level mcdc";
const PAIRS: &str = "spectra s --level mcdc --pairs";

/// For each test and line, its events, such as `entry` or `TF-=F`. Every row must be exact.
fn events(lab: &Lab) -> BTreeMap<(usize, usize), Vec<String>> {
    let mut events = BTreeMap::<_, Vec<_>>::new();
    for row in lab.csv(DATA) {
        assert_eq!(row[7], "exact", "{row:?}");
        let event =
            if row[3] == "decision" { format!("{}={}", row[5], row[6]) } else { row[3].clone() };
        events.entry((row[0].parse().unwrap(), row[2].parse().unwrap())).or_default().push(event);
    }
    events
}

/// Runs `source` once. Each line's events must be those after its `//:`, and no decision is skipped.
#[track_caller]
fn assert_as_annotated(source: &str) -> Lab {
    let lab = Lab::with_subject(source, "x\n", "", 0);
    let expected = source.lines().zip(1..).filter_map(|(text, line)| {
        let events = text.split_once("//:")?.1.split_whitespace();
        Some(((1, line), events.map(String::from).collect()))
    });
    assert_eq!(events(&lab), expected.collect());
    assert!(lab.csv(PAIRS).iter().all(|row| row[4] != "skipped"));
    lab
}

#[test]
fn every_statement_that_steers_is_a_decision() {
    assert_as_annotated(
        r#"int main(int n, char **v) {              //: entry
            int i, sum = 0;
            if (n == 2) sum++;                      //: T=T
            if (n == 1) sum++;                      //: F=F
            else if (n > 0 && !v[0]) sum++;         //: TF=F
            else if (sum++, n || sum) sum++;        //: T-=T
            for (i = 0; i < 2 && n; i++) sum++;     //: F-=F TT=T
            while (i--) sum++;                      //: F=F T=T
            do sum++;
            while (!(n == 2 || i) && v);            //: T--=F
            switch (n && i) {                       //: TT=T
                case 1: again: if (i = n - 2) goto again; //: F=F
                default: sum += n > 5 ? 1           //: F=F
                    : n > 1 ? 2 : 3;                //: T=T
            }
            if (n ? 0 : 1)                          //: F=F T=T
                return 1;
            return sum;                             //: exit
        }"#,
    );
}

#[test]
fn operators_make_decisions_wherever_a_value_is_used() {
    assert_as_annotated(
        r#"#include <stdio.h>
        struct pair { int a, b; };
        int either(int a, int b) {                  //: entry
            return a || b;                          //: exit T-=T FF=F
        }
        int main(int n, char **v) {                 //: entry
            int no = 0, x = n && no, y = !n;        //: TF=F
            struct pair p = { .a = no || n, y };    //: FT=T
            void *label = &&end, *same = (void *) &&end;
            x += 1 + !(no && n);                    //: F-=F
            either(no, no && v);                    //: F-=F
            p = (struct pair) { p.a && 0.5, 0 };    //: TT=T
            no || either(1, 0);                     //: FT=T
            y = ({ int t = 0; if (v[n && no]) t++;  //: T=T TF=F
                   t; });
            y = n && either(no || n, 0) == 1;       //: TT=T FT=T
            printf("%d %d %d %d", x, y, __LINE__, (int) sizeof (n && no));
            printf("%d", _Generic(0, int: n > 0 ? 1 : 2)); //: T=T
            goto *label;
        end:;
        }                                           //: exit"#,
    );
}

#[test]
fn macros_old_functions_and_recursion_are_measured() {
    assert_as_annotated(
        r#"#include <assert.h>
        #include <byteswap.h>
        #include <stdio.h>
        #include <sys/param.h>
        #define IS_SMALL(n) ((n) >= 0 && (n) < 2)
        #define CHECK(n) do { if (n) count++; } while (0)
        int count;
        getline(n, next)                            //: entry
            int n; int (*next)();
        {
            return n == 0 || next(n - 1, next) && n != 2; //: exit T--=T FF-=F FTF=F FTT=T
        }
        void nothing() {}                           //: entry exit
        main(n) {                                   //: entry
            int inner(int m) {                      //: entry
                if (m) return 1; else return 2;     //: exit T=T
            }
            CHECK(IS_SMALL(n));                     //: TF=F
            assert(n > 0 || count);                 //: T-=T
            count = MAX(n, bswap_16(n));            //: F=F
            nothing();
            return getline(3, getline) + inner(n);  //: exit
        }"#,
    );
}

#[test]
fn constant_expressions_are_no_decisions() {
    let lab = assert_as_annotated(
        r#"typedef unsigned width;
        enum { NO, YES = 1 || 0, SHADOWED };
        int table[YES ? 2 : 3] = { 1 && 0 };
        struct __attribute__((aligned(YES ? 4 : 8))) bits { int a : YES && 1; };
        int main(int n, char **v) {                 //: entry
            static int *kept = YES ? table : 0;
            int own[(width) -1 > 0 && sizeof n ? 1 : 2] = { 0 };
            enum { INNER = YES && NO } e __attribute__((aligned(1 ? 4 : 8)));
            _Static_assert(YES || NO, "");
            __typeof__(n && v) size = sizeof v[n ? 0 : 1] + sizeof (n || v);
            int SHADOWED = n;
            do n++; while (0);
            for (;;) break;
            switch (n) { case YES ? 3 : 4: case 'a' && 1: n++; }
            if (SHADOWED) n++;                      //: T=T
            while (1) return n;                     //: exit
        }"#,
    );
    assert_eq!(lab.csv(PAIRS).len(), 1);
}

#[test]
fn an_operand_that_no_run_evaluates_is_no_decision() {
    let lab = assert_as_annotated(
        r#"int main(int n, char **v) {                //: entry
            int x = _Generic(n > 1 && v, int: 1);
            x += _Generic(({ if (n) x++; n ? 1 : 2; }), int: n && v); //: TT=T
            if (_Generic(n || x, char *: 0, default: 1)) x++;
            x += __builtin_choose_expr(sizeof n > 1 && __builtin_constant_p(n || x) == 0, 1, 2);
            x += sizeof (int[]){ n && v } + sizeof sizeof (n || v) + sizeof -(char)(n && x);
            x += __builtin_dynamic_object_size(n ? v : 0, 0) + __builtin_has_attribute(n && v, const);
            return 0;                               //: exit
        }"#,
    );
    assert_eq!(lab.csv(PAIRS).len(), 2);
}

#[test]
fn what_cannot_be_instrumented_is_listed() {
    let source = format!(
        "int main(int n, char **v) {{\nn = n ?: 3;\nn += {};\nn += {};\nn += {}n && v{};\n\
         #pragma omp simd\nfor (int i = 0; i < 4; i++) n++;\nif (n) return n;\n}}",
        ["n"; 129].join("||"),
        ["(n || v)"; 12].join("&&"),
        "(".repeat(3000),
        ")".repeat(3000),
    );
    let lab = Lab::with_subject(&source, "x\n", "build.flags = ['-fopenmp-simd']", 0);
    assert_has(&lab.ok(DATA).stderr, &["leaves out 5 of 6 decisions", "p.c:2"]);
    let rows = lab.csv(PAIRS);
    assert_eq!(rows[0][..5], ["p.c", "8", "1", "1", "no pair"]);
    let reasons = ["middle operand", "128 conditions", "4096 ways", "256 deep", "GCC rejects"];
    assert_eq!(rows.len(), 1 + reasons.len());
    for ((row, line), reason) in rows[1..].iter().zip(["2", "3", "4", "5", "7"]).zip(reasons) {
        assert_eq!([&row[1], &row[4]], [line, "skipped"]);
        assert_has(&row[7], &[reason]);
    }
}

#[test]
fn units_share_a_header_and_scripts_and_crashes_are_measured() {
    let main = "#include \"./both.h\"\nint other(int);\nint main(int n, char **v) {\n\
        return both(n > 1, 1) && other(n > 2) ? *(int *) 0 : 0;\n}";
    let plan = "<<< none\na\na b\n";
    let lab = Lab::with_subject(main, plan, "build.files = ['p.c', 'q.c']", 0);
    lab.write("s/both.h", "static int both(int a, int b) { return a && b; }\n");
    lab.write("s/q.c", "#include \"both.h\"\nint other(int n) { return both(1, n); }\n");
    let pairs: Vec<_> = lab.csv(PAIRS).iter().map(|row| row.join(" ")).collect();
    assert_eq!(pairs.len(), 4);
    assert_has(&pairs[0], &["both.h 1 1 1 shown", " a"]);
    assert_has(&pairs[1], &["both.h 1 1 2 shown", " b"]);
    for (row, tests, text) in [(2, ["1", "3"], "both(n > 1, 1)"), (3, ["2", "3"], "other(n > 2)")] {
        let row = &lab.csv(PAIRS)[row];
        assert_eq!(BTreeSet::from([&*row[5], &*row[6]]), BTreeSet::from(tests));
        assert_eq!(row[7], text);
    }
    assert_has(&lab.ok(DATA).stdout, &["other(n > 2)", "pair for 4 of 4 conditions"]);
    assert_eq!(lab.csv(&format!("{DATA} --engine gcov")), lab.csv(DATA));

    // Every test that enters a function shows that, whether a script starts it or not.
    let sift = crate::lab::SIFT;
    lab.shell(&format!("cp -r '{sift}' sift"));
    let places = |level: &str, is_wanted: fn(&Vec<String>) -> bool| -> BTreeSet<_> {
        let rows = lab.csv(&format!("spectra sift --release v2 --level {level}"));
        rows.into_iter().filter(is_wanted).map(|row| row[..3].to_vec()).collect()
    };
    assert_eq!(places("mcdc", |row| row[3] == "entry"), places("function", |_| true));
}

#[test]
fn a_test_whose_outputs_change_is_listed_and_not_exact() {
    let source = "#include <stdio.h>\nint f(int n) { return n && n - 1; }\n\
        int main(int n, char **v) { if (n > 2) printf(\"%ld\", (char *) main - (char *) f); }";
    let lab = Lab::with_subject(source, "a\na b\n", "", 1);
    // The second time, it comes from the store.
    for _ in 0..2 {
        assert_has(&lab.ok(DATA).stderr, &["changes the outputs", "tests: 2\n"]);
    }
    let qualities: BTreeSet<_> = lab.csv(DATA).iter().map(|row| row[0].clone() + &row[7]).collect();
    assert_eq!(Vec::from_iter(qualities), ["1exact", "2recovered"]);
    assert_has(&lab.error(&format!("{DATA} --version v1")), &["golden version only"]);
    assert_has(&lab.error("spectra s --pairs"), &["--level mcdc"]);
}

#[test]
fn a_test_that_writes_over_its_data_has_none() {
    let source = "extern long __faultlab_shared[] __attribute__((weak));\n\
        int main(int n, char **v) { if (n > 2) __faultlab_shared[0] = 1; return 0; }";
    let lab = Lab::with_subject(source, "a\na b\n", "", 0);
    assert_has(&lab.ok(DATA).stderr, &["no usable MC/DC data is left by tests: 2\n"]);
    let rows = lab.csv(DATA);
    assert_eq!(
        rows[2..].iter().map(|row| row.join(",")).collect::<Vec<_>>(),
        ["1,p.c,2,decision,1,F,F,exact", "2,,,,,,,missing"]
    );
}

#[test]
fn a_second_run_does_no_work_and_an_edit_is_seen() {
    let lab = Lab::with_subject("int main(int n, char **v) { return n > 2 && v; }", "a\n", "", 0);
    assert_eq!(events(&lab)[&(1, 1)], ["entry", "exit", "F-=F"]);
    let before = snapshot(lab.path(".faultlab"));
    assert!(!lab.ok(DATA).stderr.contains("made"));
    assert_eq!(snapshot(lab.path(".faultlab")), before);
    lab.write("s/tests.txt", "a b\n");
    assert_eq!(events(&lab)[&(1, 1)], ["entry", "exit", "TT=T"]);
    lab.edit("s/p.c", "&&", "||");
    assert_eq!(events(&lab)[&(1, 1)], ["entry", "exit", "T-=T"]);
}

/// Its conditions take the next bit of the test's input, so each depends on all before it.
enum Expression {
    Bit(usize),
    Not(Box<Expression>),
    And(Box<[Expression; 2]>),
    Or(Box<[Expression; 2]>),
}

impl Expression {
    fn random(conditions: std::ops::Range<usize>, random: &mut ChaCha8Rng) -> Self {
        if random.random_bool(0.2) {
            return Self::Not(Box::new(Self::random(conditions, random)));
        }
        if conditions.len() == 1 {
            return Self::Bit(conditions.start);
        }
        let cut = random.random_range(conditions.start + 1..conditions.end);
        let halves = [conditions.start..cut, cut..conditions.end];
        let operands = Box::new(halves.map(|half| Self::random(half, random)));
        if random.random() { Self::And(operands) } else { Self::Or(operands) }
    }

    /// With the parentheses that an operator of this `strength` needs, and some more.
    fn text(&self, strength: u8, random: &mut ChaCha8Rng) -> String {
        let mut join = |own, operator, operands: &[Self; 2]| {
            (own, operands.each_ref().map(|it| it.text(own, random)).join(operator))
        };
        let (own, text) = match self {
            Self::Or(operands) => join(0, " || ", operands),
            Self::And(operands) => join(1, "&&", operands),
            Self::Not(operand) => (2, format!("!{}", operand.text(2, random))),
            Self::Bit(_) => {
                let forms = ["next()", "(t = next())", "(0, next() * .5)", "(next() & 1)"];
                (2, forms[random.random_range(0..forms.len())].into())
            }
        };
        if own < strength || random.random_bool(0.2) { format!("({text})") } else { text }
    }

    fn condition(&self) -> Option<usize> {
        match self {
            Self::Bit(condition) => Some(*condition),
            Self::Not(operand) => operand.condition(),
            _ => None,
        }
    }

    fn evaluate(&self, bits: &mut impl Iterator<Item = bool>, vector: &mut [char]) -> bool {
        let value = match self {
            Self::Bit(_) => bits.next().unwrap(),
            Self::Not(operand) => !operand.evaluate(bits, vector),
            Self::And(operands) => operands.iter().all(|it| it.evaluate(bits, vector)),
            Self::Or(operands) => operands.iter().any(|it| it.evaluate(bits, vector)),
        };
        if let Some(condition) = self.condition() {
            vector[condition] = letter(value);
        }
        value
    }
}

fn letter(value: bool) -> char {
    if value { 'T' } else { 'F' }
}

#[test]
fn random_expressions_give_the_vectors_of_a_plain_evaluator() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    let mut source = "int printf(const char *, ...); char *bits; int t;\n\
        int next(void) { return *bits++ == '1'; }\nint main(int n, char **v) { bits = v[1];\n"
        .to_owned();
    let mut expressions = Vec::new();
    for line in 4..154 {
        let conditions = random.random_range(2..=12);
        let expression = Expression::random(0..conditions, &mut random);
        let forms = ["if (#) t = 1; else t = 0;", "t = #;", "t = # ? 1 : 0;", "t = 0 + (#);"];
        let form = forms[random.random_range(0..forms.len())];
        source += &form.replace('#', &expression.text(0, &mut random));
        source += " printf(\"%d\", t);\n";
        expressions.push((line, conditions, expression));
    }
    let inputs: Vec<Vec<bool>> =
        (0..60).map(|_| (0..150 * 12).map(|_| random.random()).collect()).collect();
    let digits =
        |bits: &Vec<bool>| String::from_iter(bits.iter().map(|&bit| if bit { '1' } else { '0' }));
    let plan: String = inputs.iter().map(|bits| digits(bits) + "\n").collect();
    let found = events(&Lab::with_subject(&(source + "}"), &plan, "", 0));
    for (input, test) in inputs.iter().zip(1..) {
        let mut bits = input.iter().copied();
        for (line, conditions, expression) in &expressions {
            let mut vector = vec!['-'; *conditions];
            let outcome = letter(expression.evaluate(&mut bits, &mut vector));
            assert_eq!(found[&(test, *line)], [format!("{}={outcome}", String::from_iter(vector))]);
        }
    }
}
