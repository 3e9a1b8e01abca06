//! GCC's command line, with the many spellings of each option reduced to one.

/// Options whose value may be the next word. One that starts with another comes before it.
const WITH_VALUE: &str = "-Xlinker -Xassembler -Xpreprocessor -iquote -isystem -idirafter -include \
    -imacros -isysroot -iprefix -iwithprefixbefore -iwithprefix -imultilib -imultiarch -aux-info \
    -dumpbase-ext -dumpbase -dumpdir -wrapper -MF -MT -MQ -Tbss -Tdata -Ttext -I -L -D -U -A -B -T \
    -o -x -l -u -z -e";
/// These only look as if one of those had its value joined to it.
const WHOLE: [&str; 3] = ["-undef", "-export-dynamic", "-I-"];

/// Each long option that has a value, and the short one that it stands for.
const LONG_WITH_VALUE: &str = "assert:-A define-macro:-D undefine-macro:-U dump:-d \
    dumpbase:-dumpbase dumpbase-ext:-dumpbase-ext dumpdir:-dumpdir entry:-e \
    for-assembler:-Xassembler for-linker:-Xlinker force-link:-u imacros:-imacros include:-include \
    include-directory:-I include-directory-after:-idirafter include-prefix:-iprefix \
    include-with-prefix:-iwithprefix include-with-prefix-after:-iwithprefix \
    include-with-prefix-before:-iwithprefixbefore language:-x library-directory:-L machine:-m \
    output:-o param:--param= prefix:-B specs:-specs= std:-std= sysroot:--sysroot=";
/// The other long options. Any that is in neither list stands for one that starts with `-f`.
const LONG: &str = "all-warnings:-Wall ansi:-ansi comments:-C comments-in-macros:-CC compile:-c \
    coverage:-coverage debug:-g extra-warnings:-Wextra include-barrier:-I- \
    no-canonical-prefixes:-no-canonical-prefixes no-integrated-cpp:-no-integrated-cpp \
    no-line-commands:-P no-standard-includes:-nostdinc no-standard-libraries:-nostdlib \
    no-sysroot-suffix:--no-sysroot-suffix no-warnings:-w optimize:-O \
    pass-exit-codes:-pass-exit-codes pedantic:-pedantic pedantic-errors:-pedantic-errors pie:-pie \
    pipe:-pipe print-missing-file-dependencies:-MG profile:-p save-temps:-save-temps \
    shared:-shared static:-static static-pie:-static-pie symbolic:-symbolic time:-time \
    trace-includes:-H traditional:-traditional traditional-cpp:-traditional-cpp \
    trigraphs:-trigraphs verbose:-v write-dependencies:-MD write-user-dependencies:-MMD";

/// The options that hand a list to another tool, and those that hand it one word.
const LISTS: [(&str, &str); 3] =
    [("-Wl,", "-Xlinker"), ("-Wa,", "-Xassembler"), ("-Wp,", "-Xpreprocessor")];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Argument {
    /// An option that is one word, such as `-fPIC` or `-std=c99`.
    Flag(String),
    /// One of [`WITH_VALUE`], with its value.
    Pair(&'static str, String),
    /// A file, with its place among the words.
    Input(String, usize),
}

impl Argument {
    /// As the compiler takes it.
    pub fn words(&self) -> Vec<String> {
        match self {
            Self::Flag(word) | Self::Input(word, _) => vec![word.clone()],
            Self::Pair(option @ ("-D" | "-U"), value) => vec![format!("{option}{value}")],
            Self::Pair(option, value) => vec![(*option).to_owned(), value.clone()],
        }
    }

    /// Whether `list` has this option. A `*` there stands for any ending.
    pub fn is_among(&self, list: &str) -> bool {
        match self {
            Self::Flag(option) => is_among(option, list),
            Self::Pair(option, _) => is_among(option, list),
            Self::Input(..) => false,
        }
    }
}

/// Whether `word` is in a blank-separated `list`, where a final `*` stands for any ending.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    (list.split_whitespace())
        .any(|it| it.strip_suffix('*').map_or(word == it, |start| word.starts_with(start)))
}

pub(super) fn parse<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<Argument> {
    let (mut words, mut arguments) = (words.into_iter().enumerate(), Vec::new());
    while let Some((place, word)) = words.next() {
        let mut next = || words.next().map_or("", |(_, word)| word);
        let list = LISTS.iter().find_map(|(start, one)| Some((*one, word.strip_prefix(start)?)));
        if let Some((option, list)) = list {
            arguments.extend(list.split(',').map(|word| Argument::Pair(option, word.into())));
        } else if let Some(name) = word.strip_prefix("--") {
            arguments.push(short(&shortened(name, &mut next), || ""));
        } else if word.starts_with('-') && word != "-" {
            arguments.push(short(word, next));
        } else {
            arguments.push(Argument::Input(word.into(), place));
        }
    }
    arguments
}

fn short<'a>(word: &str, next: impl FnOnce() -> &'a str) -> Argument {
    let split = |option: &'static str| Some((option, word.strip_prefix(option)?));
    match WITH_VALUE.split_whitespace().find_map(split).filter(|_| !WHOLE.contains(&word)) {
        Some((option, "")) => Argument::Pair(option, next().into()),
        Some(("-Tbss" | "-Tdata" | "-Ttext", _)) => Argument::Flag(word.into()),
        Some((option, value)) => Argument::Pair(option, value.into()),
        None if word == "-specs" => Argument::Flag(format!("-specs={}", next())),
        None => Argument::Flag(word.into()),
    }
}

/// The short option, with its value joined to it, that `--{word}` stands for.
fn shortened<'a>(word: &'a str, next: impl FnOnce() -> &'a str) -> String {
    let (name, value) = word.split_once('=').map_or((word, None), |(name, it)| (name, Some(it)));
    let entries = |list: &'static str, has_value| {
        list.split_whitespace().filter_map(move |it| Some((it.split_once(':')?, has_value)))
    };
    let all = || entries(LONG_WITH_VALUE, true).chain(entries(LONG, false));
    // A name may be cut short, as long as it stays the start of just one.
    let started = Vec::from_iter(all().filter(|((long, _), _)| long.starts_with(name)));
    let only = started.first().copied().filter(|_| started.len() == 1 && value.is_none());
    match all().find(|((long, _), _)| *long == name).or(only) {
        Some(((_, short), true)) => format!("{short}{}", value.unwrap_or_else(next)),
        Some(((_, short), false)) => format!("{short}{}", value.unwrap_or_default()),
        None => [("machine-", "-m"), ("warn-", "-W")]
            .iter()
            .find_map(|(start, short)| Some(format!("{short}{}", word.strip_prefix(start)?)))
            .unwrap_or_else(|| format!("-f{word}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_option_reads_alike() {
        for spellings in [
            "-DA=1|-D A=1|--define-macro A=1|--define-macro=A=1|--def A=1",
            "-include a.h|-includea.h|--include a.h|--include=a.h",
            "-iwithprefixbefore a|--include-with-prefix-before=a",
            "-O2|--optimize=2",
            "-std=c99|--std=c99|--std c99",
            "-march=k8|--machine arch=k8|--machine=arch=k8|--machine-arch=k8",
            "-fno-common|--no-common",
            "-specs=a|-specs a|--specs a",
            "--param=a=1|--param a=1",
            "-Wl,-z,now|-Xlinker -z -Xlinker now|--for-linker=-z --for-linker now",
            "-u a|-ua|--force-link a",
        ] {
            let mut read = spellings.split('|').map(|it| parse(it.split(' ')));
            let first = read.next().unwrap();
            assert!(!first.iter().any(|it| matches!(it, Argument::Input(..))), "{spellings}");
            read.for_each(|other| assert_eq!(other, first));
        }
        assert_eq!(parse(["-undef"]), [Argument::Flag("-undef".into())]);
    }
}
