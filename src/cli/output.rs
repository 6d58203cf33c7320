//! `-o`, which offers each command only the formats that it has.

use clap::{
    Arg, ArgMatches, Command, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
    error::ErrorKind,
};

const NAME: &str = "output";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Junit,
}

fn formats_of(command: &str) -> &'static [&'static str] {
    match command {
        "check" => &["text", "json", "sarif"],
        "test" => &["text", "json", "junit"],
        _ => &["text", "json"],
    }
}

fn flag(formats: &'static [&'static str]) -> Arg {
    let parser = PossibleValuesParser::new(formats).try_map(|word| Format::from_str(&word, false));
    let flag = Arg::new(NAME).short('o').long(NAME).value_name("FORMAT").value_parser(parser).help_heading("Output");
    flag.help("With any but text, the default, stdout holds one document; progress and errors go to stderr")
}

pub fn add_flags(cli: Command) -> Command {
    // Scripts may give it before the command's name, or to a command that prints only one thing.
    let cli = cli.arg(flag(&["text", "json", "sarif", "junit"]).hide(true));
    cli.mut_subcommands(|command| {
        let has_no_choice = ["schema", "completions", "manual"].contains(&command.get_name());
        let flag = flag(formats_of(command.get_name())).hide(has_no_choice);
        command.arg(flag)
    })
}

pub fn chosen(cli: &mut Command, matches: &ArgMatches) -> Result<Format, clap::Error> {
    let Some((command, own)) = matches.subcommand() else { return Ok(Format::Text) };
    let format = own.get_one(NAME).or(matches.get_one(NAME)).copied().unwrap_or(Format::Text);
    let offered = formats_of(command);
    if offered.iter().any(|word| Format::from_str(word, false) == Ok(format)) {
        return Ok(format);
    }
    Err(cli.error(ErrorKind::InvalidValue, format!("`{command}` has no such format: give -o {}", offered.join(", "))))
}
