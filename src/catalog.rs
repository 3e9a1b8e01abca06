//! From what a user names to a [`Subject`]: SIR objects, manifests and the bundled subjects; or
//! to spectra made elsewhere.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::path::{Path, PathBuf};

use crate::error::IoContext;
use crate::exchange::Foreign;
use crate::spectra::Group;
use crate::subject::archive::Archive;
use crate::subject::volume::{Volume, is_hidden};
use crate::subject::{Choices, Entry, FileTree, Subject, manifest};
use crate::{Error, Result, sir};

/// How many levels below a folder a subject is looked for.
const SEARCH_DEPTH: usize = 4;
/// How many bases may lie below a subject.
const MOST_BASES: usize = 4;

/// The files of the bundled subjects by their paths in `subjects`, as `build.rs` lists them.
const BUNDLE: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

/// The names of the subjects that come with faultlab, sorted.
pub fn bundled() -> Vec<String> {
    let name = |path: &str| {
        let (name, rest) = path.split_once('/')?;
        (rest == manifest::FILE_NAME).then(|| name.to_owned())
    };
    let mut names: Vec<_> = BUNDLE.iter().filter_map(|(path, _)| name(path)).collect();
    names.sort();
    names
}

/// The spectra made elsewhere at `path`, unless it is or holds a subject with sources.
pub fn foreign(path: &Path) -> Result<Option<Foreign>> {
    let Some(foreign) = Foreign::recognise(path)? else { return Ok(None) };
    let has_sources = if path.is_dir() {
        !search(&Volume::Disk, path, has_sources)?.folders.is_empty()
    } else {
        is_manifest(path)
    };
    Ok(Some(foreign).filter(|_| !has_sources))
}

fn has_sources(folder: &Path) -> bool {
    folder.join(manifest::FILE_NAME).exists() || sir::is_object(&Volume::Disk, folder)
}

/// Reads a SIR object (a folder or tarball), a folder with a `subject.toml` or that file itself,
/// or the bundled subject of this name. A folder or archive that exists wins over a bundled name.
/// An object in the UNIX layout gives a subject for each release, and anything else gives one.
pub fn open(name_or_path: &Path, choices: &Choices) -> Result<Vec<Subject>> {
    open_below(name_or_path, choices, 0)
}

/// `depth` counts the subjects whose base this is.
fn open_below(path: &Path, choices: &Choices, depth: usize) -> Result<Vec<Subject>> {
    if depth > MOST_BASES {
        return Err(Error::in_file(
            path,
            "the bases lead in a circle",
            "end them at a subject that has its own source",
        ));
    }
    if foreign(path)?.is_some() {
        return Err(Error::in_file(
            path,
            "holds spectra made elsewhere, and this needs a program to run",
            "give a SIR object or a folder with a subject.toml",
        ));
    }
    let base = |path: &Path, choices: &Choices| open_below(path, choices, depth + 1);
    let own =
        |manifest: &Path| Ok(vec![manifest::read(&Volume::Disk, manifest, Group::Own, &base)?]);
    if path.is_dir() {
        let manifest = path.join(manifest::FILE_NAME);
        if manifest.exists() {
            return own(&manifest);
        }
        let top = only_object(&Volume::Disk, path)?;
        return sir::read(&Volume::Disk, &top, Volume::Disk.name_of(&top), choices);
    }
    if !path.is_file() {
        return Ok(vec![open_bundled(&bundled_name(path)?)?]);
    }
    match archive(path)? {
        Some(archive) => {
            let volume = Volume::Memory { top: path.to_owned(), tree: archive.unpack()? };
            let top = only_object(&volume, path)?;
            let name = if top == path { stem(path) } else { volume.name_of(&top) };
            sir::read(&volume, &top, name, choices)
        }
        None if is_manifest(path) => own(path),
        // The file may be the bundled program, compiled.
        None => match bundled_name(path) {
            Ok(name) => Ok(vec![open_bundled(&name)?]),
            Err(_) => Err(unknown_file(path)),
        },
    }
}

/// What to [`open`] for `path`: itself if it is a file, a subject's folder or a bundled name,
/// or else the subjects in that folder, sorted. A tarball beside its unpacked folder is left out.
/// A folder without programs gives the [`foreign`] spectra in it.
pub fn discover(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        if !path.is_file() {
            bundled_name(path)?;
        }
        return Ok(vec![path.to_owned()]);
    }
    let Found { mut folders, files } = search(&Volume::Disk, path, has_sources)?;
    let mut tarballs = Vec::new();
    for file in files {
        // A file that cannot even be opened is taken for an unrelated one.
        let Ok(Some(archive)) = archive(&file) else { continue };
        let Some(inner) = archive.find(sir::object_of)? else { continue };
        let unpacked = [file.with_file_name(&inner), file.with_file_name(stem(&file)).join(&inner)];
        if !unpacked.iter().any(|folder| folders.contains(folder)) {
            tarballs.push(file);
        }
    }
    folders.append(&mut tarballs);
    if folders.is_empty() {
        folders = discover_foreign(path)?;
    }
    folders.sort();
    if folders.is_empty() {
        return Err(no_subject(path, "holds no SIR object and no subject.toml, nor any spectra"));
    }
    Ok(folders)
}

/// Beside programs they are not looked for, as they are likely those programs' own exports.
fn discover_foreign(top: &Path) -> Result<Vec<PathBuf>> {
    let recognise = |path: &Path| Foreign::recognise(path).ok().flatten();
    let Found { folders, mut files } = search(&Volume::Disk, top, |it| recognise(it).is_some())?;
    // Too many files of numbers would pass for FAST's.
    files.retain(|file| recognise(file).is_some_and(|foreign| foreign.is_tcm()));
    Ok([folders, files].concat())
}

fn unknown_file(path: &Path) -> Error {
    let problem = if path.metadata().is_ok_and(|file| file.len() == 0) {
        "the file is empty"
    } else {
        "is neither a .tar or .tar.gz archive nor a subject.toml, and does not start as a TCM or \
         FAST file in UTF-8 does"
    };
    Error::at_line(path, 1, problem, what_to_give())
}

fn archive(path: &Path) -> Result<Option<Archive<'_>>> {
    Archive::recognise(path, File::open(path).cannot("read", path)?)
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}

/// An archive's name without its endings.
fn stem(archive: &Path) -> String {
    let name = archive.file_name().unwrap_or_default().to_string_lossy();
    let stem = [".tar.gz", ".tgz", ".tar"].iter().find_map(|ending| name.strip_suffix(ending));
    stem.unwrap_or(&name).to_owned()
}

/// The subjects' folders at or below a folder, and the files outside them.
#[derive(Default)]
struct Found {
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

fn search(volume: &Volume, top: &Path, is_subject: impl Fn(&Path) -> bool) -> Result<Found> {
    let mut found = Found::default();
    let mut pending = VecDeque::from([(top.to_owned(), 0)]);
    // Links are followed, so a folder can be reached twice.
    let mut seen = HashSet::new();
    while let Some((path, depth)) = pending.pop_front() {
        if volume.is_file(&path) {
            found.files.push(path);
        } else if !volume.is_folder(&path) || !seen.insert(volume.resolve(&path)) {
        } else if is_subject(&path) {
            found.folders.push(path);
        } else if depth < SEARCH_DEPTH {
            // A folder closed to the user, such as lost+found, must not end the search.
            let names = match volume.list(&path) {
                Err(Error::Io { .. }) if depth > 0 => continue,
                names => names?,
            };
            let visible = names.iter().filter(|name| !is_hidden(name.as_os_str()));
            pending.extend(visible.map(|name| (path.join(name), depth + 1)));
        }
    }
    Ok(found)
}

/// The top of the one SIR object at `path` or in folders that wrap it.
fn only_object(volume: &Volume, path: &Path) -> Result<PathBuf> {
    let mut objects = search(volume, path, |folder| sir::is_object(volume, folder))?.folders;
    if objects.len() > 1 {
        let names: Vec<_> = objects.iter().map(|top| top.display().to_string()).collect();
        return Err(Error::in_file(
            path,
            format!("holds {} SIR objects: {}", names.len(), names.join(", ")),
            match volume {
                Volume::Disk => "name one of them",
                Volume::Memory { .. } => "unpack the archive, and give its folders",
            },
        ));
    }
    objects.pop().ok_or_else(|| match volume {
        Volume::Disk => no_subject(path, "has no subject.toml and is not a SIR object"),
        Volume::Memory { .. } => no_subject(path, "the archive holds no SIR object"),
    })
}

fn bundled_name(path: &Path) -> Result<String> {
    let name = bundled().into_iter().find(|name| path.as_os_str() == name.as_str());
    name.ok_or_else(|| no_subject(path, "there is no such file, folder or bundled subject"))
}

/// Reads one of the [`bundled`] subjects, whatever the current folder holds.
pub fn open_bundled(name: &str) -> Result<Subject> {
    let mut tree = FileTree::default();
    for &(path, content) in BUNDLE {
        if let Ok(inner) = Path::new(path).strip_prefix(name) {
            tree.insert(inner, Entry::plain_file(content)).expect("the files of one folder fit");
        }
    }
    let top = PathBuf::from(name);
    let path = top.join(manifest::FILE_NAME);
    manifest::read(&Volume::Memory { top, tree }, &path, Group::Bundled, &open)
}

fn no_subject(path: &Path, problem: &str) -> Error {
    Error::in_file(path, problem, what_to_give())
}

fn what_to_give() -> String {
    format!(
        "give a SIR object (a folder, .tar or .tar.gz), a folder with a subject.toml, spectra \
         (TCM, GZoltar, FAST or per-test gcov), or a bundled subject: {}",
        bundled().join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::scratch::{assert_refused, folder_with, shell};

    const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/siemens");

    fn open(path: &Path) -> Result<Subject> {
        Ok(super::open(path, &Choices::default())?.remove(0))
    }

    #[test]
    fn an_object_is_the_same_however_it_is_wrapped() {
        let folder = folder_with(&[("__MACOSX/wordscore/source.alt/._x", "")]);
        let script = format!(
            "mkdir w_2.0; cp -R '{FIXTURES}/wordscore' w_2.0; tar czf download __MACOSX w_2.0
             tar cf plain.tar -C w_2.0 wordscore; tar czf wordscore.tgz -C w_2.0/wordscore ."
        );
        shell(folder.path(), &script);
        let content = |subject: Subject| {
            let shipped = (subject.fault_matrix().unwrap(), subject.suites("bigcov").unwrap());
            let sources: Vec<_> = subject.versions.into_iter().map(|v| v.sources).collect();
            (subject.name, subject.tests, subject.inputs, sources, shipped)
        };
        let expected = content(open(&Path::new(FIXTURES).join("wordscore")).unwrap());
        for name in ["w_2.0", "w_2.0/wordscore/inputs/..", "download", "plain.tar", "wordscore.tgz"]
        {
            assert_eq!(content(open(&folder.path().join(name)).unwrap()), expected, "{name}");
        }
    }

    #[test]
    fn each_subject_in_a_folder_is_found_once() {
        let folder = folder_with(&[
            ("a_1.0/a/source.alt/x", ""),
            ("b/source.alt/x", ""),
            ("deep/own/subject.toml", ""),
            ("deep/own/inner/subject.toml", ""),
            (".hidden/subject.toml", ""),
            ("Cargo.toml", ""),
        ]);
        let top = folder.path();
        shell(top, "tar czf a.tar.gz a_1.0; tar cf b.tar b; rm -r b; tar czf x.tar.gz Cargo.toml");
        shell(top, "ln -s .. deep/up; mkfifo pipe");
        let expected = ["a_1.0/a", "b.tar", "deep/own"].map(|name| top.join(name));
        assert_eq!(discover(top).unwrap(), expected);
        assert_eq!(discover(&expected[2]).unwrap(), expected[2..]);
        assert_refused(discover(folder_with(&[]).path()), "holds no SIR object");
        assert_refused(open(&top.join("x.tar.gz")), "holds no SIR object");
    }

    #[test]
    fn a_bundled_subject_equals_its_folder() {
        assert!(!bundled().is_empty());
        for name in bundled() {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("subjects").join(&name);
            let (embedded, on_disk) = (open(Path::new(&name)).unwrap(), open(&folder).unwrap());
            assert_eq!((embedded.group, &embedded.name), (Group::Bundled, &name));
            assert_eq!(embedded.tests, on_disk.tests);
            let sources =
                |s: Subject| s.versions.into_iter().map(|v| v.sources).collect::<Vec<_>>();
            assert_eq!(sources(embedded), sources(on_disk));
            assert_refused(open(Path::new("no-such-subject")), &name);
        }
    }
}
