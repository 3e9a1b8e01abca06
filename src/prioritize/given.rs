//! An ordering of a pool that a user supplies as a file.

use std::path::Path;

use bstr::ByteSlice;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while};
use nom::character::complete::{char, one_of, u32 as whole};
use nom::combinator::{all_consuming, opt};
use nom::multi::separated_list1;
use nom::sequence::delimited;
use nom::{IResult, Parser};

use crate::error::{Error, Result};
use crate::spectra::{Dataset, Level, TestId};
use crate::text::{excerpt, lines, read_at_most};

const LARGEST_FILE_MIB: u64 = 64;
const SEPARATORS: &str = ",;\t";
const FORMS: &str = "write one test number on each line, or CSV with the columns `position,test`";

/// Each test's place in an ordering of a subject's whole pool.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GivenOrder {
    /// For each test of the plan; the tests that are not listed come last.
    places: Vec<u32>,
}

impl GivenOrder {
    /// Reads the `position,test` CSV that `faultlab prioritize` writes, or a test number on each
    /// line. It must list each test of the pool once, and may list other tests of the plan.
    pub fn read(path: impl AsRef<Path>, dataset: &Dataset) -> Result<Self> {
        let path = path.as_ref();
        let bytes = read_at_most(path, LARGEST_FILE_MIB, FORMS)?;
        let plan = dataset.golden[Level::Statement].matrix.rows();
        let mut entries = entries(path, &bytes, plan, &dataset.name)?;
        entries.sort_by_key(|entry| entry.position);
        if let Some([first, second]) =
            entries.windows(2).find(|it| it[0].position == it[1].position)
        {
            let problem = format!("position {} is on line {} too", first.position, first.line);
            return Err(Error::at_line(path, second.line, problem, "give each test its own"));
        }
        let mut places = vec![u32::MAX; plan];
        for (entry, place) in entries.iter().zip(0..) {
            places[entry.test.index()] = place;
        }
        let mut missing = dataset.pool.iter().filter(|test| places[test.index()] == u32::MAX);
        if let Some(first) = missing.next() {
            let more = Some(missing.count()).filter(|&more| more > 0);
            let more = more.map_or(String::new(), |more| format!(", and {more} more"));
            let problem = format!("the ordering lacks test {first} of {}{more}", dataset.name);
            return Err(Error::in_file(path, problem, "list every test of the pool, from 1"));
        }
        Ok(Self { places })
    }

    /// The suite's members, as indices into it, in this order.
    pub(crate) fn restricted_to(&self, suite: &[TestId]) -> Vec<u32> {
        let mut members: Vec<u32> = (0..suite.len() as u32).collect();
        members.sort_by_key(|&member| self.places[suite[member as usize].index()]);
        members
    }
}

struct Entry {
    line: usize,
    position: usize,
    test: TestId,
}

/// The file's rows, each with another of the `plan` tests of `subject`.
fn entries(path: &Path, bytes: &[u8], plan: usize, subject: &str) -> Result<Vec<Entry>> {
    let rows = lines(path, bytes)?.zip(1..).map(|(text, line)| (line, text, cells(text)));
    let mut rows = rows.filter(|(.., cells)| cells.iter().any(|cell| !cell.is_empty()));
    let column = |cells: &[&[u8]], name: &str| {
        cells.iter().position(|cell| cell.eq_ignore_ascii_case(name.as_bytes()))
    };
    // A title may stand above the header.
    let mut words = rows.clone().take_while(|(.., cells)| number(cells[0]).is_none()).enumerate();
    let header = words.find_map(|(above, (.., cells))| {
        Some((above, column(&cells, "test")?, column(&cells, "position")))
    });
    if let Some((above, ..)) = header {
        rows.nth(above);
    }

    let (mut entries, mut seen_on) = (Vec::new(), vec![0; plan]);
    for (line, text, cells) in rows {
        let value = |column: usize| cells.get(column).copied().and_then(number);
        let values = match header {
            Some((_, test, position)) => value(test).zip(position.map_or(Some(line), value)),
            None => value(0).zip(cells[1..].iter().all(|it| it.is_empty()).then_some(line)),
        };
        let Some((test, position)) = values else {
            let wanted =
                if header.is_some() { "a row of whole numbers" } else { "one test number" };
            let problem = format!("`{}` is not {wanted}", excerpt(text));
            return Err(Error::at_line(path, line, problem, FORMS));
        };
        let Some(earlier) = test.checked_sub(1).and_then(|index| seen_on.get_mut(index)) else {
            let cure = format!("number its tests from 1 to {plan}, by their places in the plan");
            return Err(Error::at_line(path, line, format!("{subject} has no test {test}"), cure));
        };
        if *earlier != 0 {
            let problem = format!("test {test} is on line {earlier} too");
            return Err(Error::at_line(path, line, problem, "list each test once"));
        }
        *earlier = line;
        entries.push(Entry { line, position, test: TestId::new(test - 1) });
    }
    Ok(entries)
}

/// One at least, without their quotes and the blanks around them.
fn cells(line: &[u8]) -> Vec<&[u8]> {
    let blanks = || take_while(|byte| byte == b' ');
    let quoted =
        delimited((blanks(), char('"')), take_till(|byte| byte == b'"'), (char('"'), blanks()));
    let bare = take_till(|byte| SEPARATORS.as_bytes().contains(&byte));
    let cell = alt((quoted, bare)).map(|cell: &[u8]| cell.trim());
    let parsed: IResult<_, _, ()> =
        all_consuming(separated_list1(one_of(SEPARATORS), cell)).parse(line);
    parsed.map_or_else(|_| vec![line], |(_, cells)| cells)
}

/// `7`, SIR's `t7`, or a data frame's `7.0`.
fn number(cell: &[u8]) -> Option<usize> {
    let parsed: IResult<_, _, ()> =
        all_consuming(delimited(opt(one_of("tT")), whole, opt(tag(".0")))).parse(cell);
    parsed.ok().map(|(_, number)| number as usize)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spectra::BitMatrix;
    use crate::spectra::synthetic::dataset;

    /// The plan has four tests, of which the last is not in the pool.
    fn read(text: &str) -> Result<GivenOrder> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let mut dataset = dataset(BitMatrix::new(4, 1), Vec::new());
        dataset.pool.pop();
        GivenOrder::read(&file, &dataset)
    }

    #[test]
    fn every_form_gives_the_same_order_of_a_suite() {
        for text in [
            "3\n1\n2",
            "t3\n\n4\n 1 \n2.0,\n",
            "position,test\n1,3\n2,1\n3,2\n",
            "\u{feff}My order;\r\n;\r\n\"Test\"; Position\r\n1;20\r\n\"2\";30\r\n3;10\r\n",
            ",test,note\n0,3,\"a, b\"\n1,1,\n2,2,\n",
        ] {
            let suite = [1, 0, 2, 1].map(TestId::new);
            assert_eq!(read(text).unwrap().restricted_to(&suite), [2, 1, 0, 3], "{text}");
        }
    }

    #[test]
    fn errors_name_the_line_and_the_test() {
        for (text, cause) in [
            ("1\n5", ":2: made-up has no test 5"),
            ("0", ":1: made-up has no test 0"),
            ("1\n2\n\n1", ":4: test 1 is on line 1 too"),
            ("3\n1", ": the ordering lacks test 2 of made-up\n"),
            ("", ": the ordering lacks test 1 of made-up, and 2 more"),
            ("1,3\n2,1\n3,2", ":1: `1,3` is not one test number"),
            ("position,test\n1,3\n2", ":3: `2` is not a row of whole numbers"),
            ("position,test\n1,3\n1,2", ":3: position 1 is on line 2 too"),
        ] {
            let message = read(text).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
