//! The files in memory that stand for a test's standard streams.

use std::cell::Cell;
use std::fs::{File, FileTimes, Permissions};
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::time::SystemTime;

use crate::sandbox::memory_file;
use crate::subject::Comparison;

/// That of a file which a shell has redirected to.
const MODE: u32 = 0o644;

pub(super) struct Streams {
    /// For standard input that the plan gives as text: our end, and the test's, which only reads.
    text: [File; 2],
    text_bytes: Cell<usize>,
    /// Standard output and, unless it is merged into that, standard error; and whether each is compared.
    outputs: Vec<(File, bool)>,
}

impl Streams {
    pub fn new(compare: &Comparison) -> io::Result<Self> {
        let writer = memory_file()?;
        let reader = File::open(format!("/proc/self/fd/{}", writer.as_raw_fd()))?;
        let mut outputs = vec![(memory_file()?, compare.stdout)];
        if !compare.merged {
            outputs.push((memory_file()?, compare.stderr));
        }
        let streams = Self { text: [writer, reader], text_bytes: Cell::new(0), outputs };
        streams.reset_status().map(|()| streams)
    }

    /// For a launch, whose standard input is the text unless it is the file `input`.
    pub fn numbered(&self, input: Option<File>) -> io::Result<Vec<(File, RawFd)>> {
        let input = input.map_or_else(|| self.text[1].try_clone(), Ok);
        let outputs = self.outputs.iter().map(|(file, _)| file.try_clone());
        [input]
            .into_iter()
            .chain(outputs)
            .zip(0..)
            .map(|(file, number)| Ok((file?, number)))
            .collect()
    }

    pub fn set_text(&self, text: &[u8]) -> io::Result<()> {
        let [writer, mut reader] = self.text.each_ref();
        writer.write_all_at(text, 0)?;
        if self.text_bytes.replace(text.len()) > text.len() {
            writer.set_len(text.len() as u64)?;
        }
        reader.rewind()
    }

    pub fn empty_outputs(&self) -> io::Result<()> {
        for mut file in self.outputs.iter().map(|(file, _)| file) {
            if file.seek(SeekFrom::End(0))? > 0 {
                file.set_len(0).and_then(|()| file.rewind())?;
            }
        }
        Ok(())
    }

    pub fn reset_status(&self) -> io::Result<()> {
        let mut files = self.outputs.iter().map(|(file, _)| file).chain([&self.text[0]]);
        let now = SystemTime::now();
        files.try_for_each(|file| {
            file.set_times(FileTimes::new().set_accessed(now).set_modified(now))?;
            file.set_permissions(Permissions::from_mode(MODE))
        })
    }

    /// Calls `each` with each output that is compared.
    pub fn compared(&self, buffer: &mut Vec<u8>, mut each: impl FnMut(&[u8])) -> io::Result<()> {
        for (file, _) in self.outputs.iter().filter(|(_, is_compared)| *is_compared) {
            each(read_whole(file, buffer)?);
        }
        Ok(())
    }

    /// Standard error, or what it is merged into.
    pub fn errors<'a>(&self, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        read_whole(&self.outputs[self.outputs.len() - 1].0, buffer)
    }
}

fn read_whole<'a>(mut file: &File, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    buffer.resize(file.seek(SeekFrom::End(0))? as usize, 0);
    file.read_exact_at(buffer, 0).map(|()| &buffer[..])
}
