//! `make bench`: collection against a shell loop around gcov, and the speed of the studies.
//!
//! Arguments are subjects or folders of them; with none, the bundled subjects. The loop runs
//! `FAULTLAB_BENCH_TESTS` evenly spaced tests of each version (default 100), and its time is scaled
//! to the whole plan. Both sides build every version and use every core, and leave out tests that
//! need a shell.

mod shared;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use bstr::{BString, ByteSlice};
use faultlab::build::Toolchain;
use faultlab::report::{Format, Table};
use faultlab::store::Store;
use faultlab::study::{Settings, Study, StudySubject, adequacy, prioritization};
use faultlab::subject::{Stdin, Subject, Version};
use faultlab::{catalog, csource};
use rayon::prelude::*;
use rustix::time::{ClockId, clock_gettime};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Result<()> {
    let paths = shared::subjects()?;
    let sample = std::env::var("FAULTLAB_BENCH_TESTS").map_or(Ok(100), |count| count.parse())?;
    let scratch = tempfile::tempdir()?;
    let (toolchain, store) = (Toolchain::find(Path::new("gcc"))?, Store::new(scratch.path()));
    let collector = shared::collector(&toolchain, &store);

    let (mut rows, mut inputs) = (Vec::new(), Vec::new());
    for path in &paths {
        let started = Instant::now();
        let mut releases = catalog::open(path, &Default::default())?;
        let mut row = (releases[0].name.clone(), 0, 0.0, started.elapsed().as_secs_f64());
        for subject in &mut releases {
            // The loop is not confined, so it must never run a subject's scripts.
            subject.tests.retain(|test| test.script.is_none());
            subject.other_golden = None;
            let started = Instant::now();
            let collection =
                collector.collect(subject, &subject.versions.iter().collect::<Vec<_>>())?;
            row.3 += started.elapsed().as_secs_f64();
            row.2 += shell_loop(subject, sample)?;
            row.1 += subject.tests.len() * (subject.versions.len() + 1);
            let mut input =
                StudySubject::new(collection.dataset(subject)?, subject.suites("bigcov")?);
            input.dataset.decisions = Some(collector.decisions(subject)?);
            inputs.push(input);
        }
        rows.push(row);
    }
    rows.push(rows.iter().fold(("all".to_owned(), 0, 0.0, 0.0), |sum, row| {
        (sum.0, sum.1 + row.1, sum.2 + row.2, sum.3 + row.3)
    }));
    let shell = rows[rows.len() - 1].2;
    let rows = rows.into_iter().map(|(name, runs, shell, ours)| {
        [name.into(), runs.into(), shell.into(), ours.into(), (shell / ours).into()]
    });
    Table::new(["subject", "runs", "shell loop (s)", "faultlab (s)", "ratio"], rows)
        .write(Format::Table, std::io::stdout())?;

    // The command overlaps subjects, and runs the tests that need a shell too.
    let (started, store) = (Instant::now(), scratch.path().join("command"));
    let words =
        ["collect", "-q", "--store"].map(PathBuf::from).into_iter().chain([store]).chain(paths);
    duct::cmd(env!("CARGO_BIN_EXE_faultlab"), words).stdout_null().run()?;
    let seconds = started.elapsed().as_secs_f64();
    println!(
        "`faultlab collect` on all at once: {seconds:.1} s, a ratio of {:.1}",
        shell / seconds
    );

    let before = cpu_seconds();
    let values = prioritization::run(&inputs, &Settings::default(), &|_, _| {}, &shared::NEVER)?
        .expense_values() as f64
        / 1e6;
    let seconds = cpu_seconds() - before;
    println!(
        "prioritization study: {values:.1} million expense values in {seconds:.2} CPU-seconds, {:.1} million a CPU-second",
        values / seconds
    );

    let before = cpu_seconds();
    adequacy::run(&inputs, &Settings::of(Study::Adequacy), &|_, _| {}, &shared::NEVER)?;
    println!("adequacy study, all suites generated: {:.2} CPU-seconds", cpu_seconds() - before);
    Ok(())
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// Seconds that a script needs to build each version and to run, cmp and gcov each test.
fn shell_loop(subject: &Subject, sample: usize) -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    subject.inputs.write_to(&scratch.path().join("work"))?;
    let tests: Vec<usize> =
        (0..subject.tests.len()).step_by(subject.tests.len().div_ceil(sample)).collect();
    let versions: Vec<&Version> = [&subject.golden].into_iter().chain(&subject.versions).collect();
    for (number, version) in versions.iter().enumerate() {
        write_scripts(subject, version, &tests, &scratch.path().join(number.to_string()))?;
    }
    let time = |script: &str| -> Result<f64> {
        let started = Instant::now();
        (0..versions.len()).into_par_iter().with_max_len(1).try_for_each(|number| {
            duct::cmd!("sh", script)
                .dir(scratch.path().join(number.to_string()))
                .stderr_null()
                .run()
                .map(drop)
        })?;
        Ok(started.elapsed().as_secs_f64())
    };
    Ok(time("build.sh")? + time("run.sh")? * subject.tests.len() as f64 / tests.len() as f64)
}

fn write_scripts(
    subject: &Subject,
    version: &Version,
    tests: &[usize],
    folder: &Path,
) -> Result<()> {
    version.sources.write_to(folder)?;
    // The one change that users of old programs must make by hand.
    for (path, bytes) in
        version.sources.files().filter(|_| version.flags.iter().any(|flag| flag == "-std=gnu89"))
    {
        fs::write(folder.join(path), csource::rename(bytes, "getline", "own_getline"))?;
    }
    let defines = version.defines.iter().map(|define| format!("-D{define}"));
    let units = version.units.iter().map(|unit| unit.display().to_string());
    let words = version
        .flags
        .iter()
        .cloned()
        .chain(defines)
        .chain(units)
        .chain(version.libs.iter().cloned());
    fs::write(
        folder.join("build.sh"),
        [b"gcc -w --coverage -I. -o program".to_vec(), quoted(words), b" -lm".to_vec()].concat(),
    )?;

    let mut script = BString::from("here=$PWD\n");
    for &number in tests {
        let test = &subject.tests[number];
        let stdin = match &test.stdin {
            Stdin::Text(text) => text.as_slice(),
            Stdin::File(path) => subject.inputs.file(path).unwrap_or_default(),
        };
        fs::write(folder.join(format!("in{number}")), stdin)?;
        script.extend(b"cd");
        script.extend(quoted([Path::new("../work").join(&subject.workdir).display().to_string()]));
        script.extend(b"; \"$here/program\"");
        script.extend(quoted(&test.args));
        script.extend(
            format!(" <\"$here/in{number}\" >\"$here/out{number}\"; cd \"$here\"\n").bytes(),
        );
        script.extend(format!("cmp -s out{number} ../0/out{number}; gcov -b -c -t *.gcno >cov{number}; rm -f *.gcda\n").bytes());
    }
    Ok(fs::write(folder.join("run.sh"), script)?)
}

/// Each word in quotes, after a blank.
fn quoted(words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    words
        .into_iter()
        .flat_map(|word| {
            [b" '".to_vec(), word.as_ref().replace("'", r"'\''"), b"'".to_vec()].concat()
        })
        .collect()
}
