//! `faultlab completions` and `faultlab man`.

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use faultlab::Result;
use faultlab::error::IoContext;

use super::Cli;
use super::context::Context;

const EXIT_STATUS: &str = ".SH \"EXIT STATUS\"\n0 when done, 1 after an error, 2 for bad usage, 3 when triage has \
    seen a test fail, and 130 when interrupted.\n";

pub fn completions(context: &Context, shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "faultlab", &mut script);
    context.console.write(&script)
}

pub fn man(context: &Context) -> Result<()> {
    context.console.write(&page().cannot("write", "the manual page")?)
}

/// One page for all commands, so that there is one file to install.
fn page() -> std::io::Result<Vec<u8>> {
    let (top, mut page) = (Cli::command(), Vec::new());
    let man = Man::new(top.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    add_commands(&top, "faultlab", &mut page)?;
    page.extend(EXIT_STATUS.bytes());
    Ok(page)
}

fn add_commands(parent: &clap::Command, path: &str, page: &mut Vec<u8>) -> std::io::Result<()> {
    for command in parent.get_subcommands() {
        let path = format!("{path} {}", command.get_name());
        let (man, mut parts) =
            (Man::new(command.clone().bin_name(&path).disable_help_flag(true)), Vec::new());
        man.render_synopsis_section(&mut parts)?;
        man.render_description_section(&mut parts)?;
        man.render_options_section(&mut parts)?;
        page.extend(format!(".SH \"{}\"\n", path.to_uppercase()).bytes());
        // Their own headings become paragraphs of that section.
        for line in parts.split_inclusive(|&byte| byte == b'\n') {
            page.extend(if line.starts_with(b".SH") { b".PP\n" } else { line });
        }
        add_commands(command, &path, page)?;
    }
    Ok(())
}
