//! The pool of C snippets, in the form that `fixtures/differential/README.md` describes.

const FILES: [&str; 5] = [
    include_str!("../../fixtures/differential/language.c"),
    include_str!("../../fixtures/differential/libc.c"),
    include_str!("../../fixtures/differential/files.c"),
    include_str!("../../fixtures/differential/processes.c"),
    include_str!("../../fixtures/differential/linker.c"),
];

#[derive(Clone)]
pub struct Snippet {
    pub name: &'static str,
    /// Whether it may lie in a library.
    pub is_movable: bool,
    pub linker_flags: Vec<&'static str>,
    pub units: Vec<&'static str>,
}

pub fn pool() -> Vec<Snippet> {
    let mut pool = Vec::<Snippet>::new();
    for part in FILES.iter().flat_map(|file| file.split("//// ").skip(1)) {
        let (heading, text) = part.split_once('\n').unwrap();
        let mut words = heading.split(' ').peekable();
        match words.next().unwrap() {
            "+" => pool.last_mut().unwrap().units.push(text),
            name => {
                let is_movable = words.next_if_eq(&"program").is_none();
                pool.push(Snippet {
                    name,
                    is_movable,
                    linker_flags: words.collect(),
                    units: vec![text],
                });
            }
        }
    }
    pool
}
