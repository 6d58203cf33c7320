//! Kubernetes's patterns are Go's. Rust's differ in their escapes, classes and repeats, so they are rewritten.

use std::collections::HashMap;

const MOST_REPEATS: u64 = 1000;
const DEEPEST: u32 = 1000;

/// Patterns, with what is wrong with each.
#[derive(Default)]
pub struct Known(HashMap<String, Option<String>>);

impl Known {
    pub fn fault(&mut self, pattern: &str) -> Option<&str> {
        self.0.entry(pattern.to_owned()).or_insert_with(|| translate(pattern).err()).as_deref()
    }
}

/// The same pattern for the `regex` crate, or why Go refuses it.
pub fn translate(pattern: &str) -> Result<String, String> {
    let mut reader = Reader { rest: pattern, out: String::new(), groups: Vec::new(), most: 1, last: None };
    while let Some(letter) = reader.next() {
        reader.step(letter)?;
    }
    // This leaves brackets that do not pair, and classes that Unicode lacks.
    match regex_syntax::ParserBuilder::new().nest_limit(DEEPEST).build().parse(&reader.out) {
        Ok(_) => Ok(reader.out),
        Err(regex_syntax::Error::Parse(error)) => Err(format!("this is refused: {}", error.kind())),
        Err(regex_syntax::Error::Translate(error)) => Err(format!("this is refused: {}", error.kind())),
        Err(_) => Err("this is refused".into()),
    }
}

struct Reader<'a> {
    rest: &'a str,
    out: String,
    /// `most` of each enclosing group.
    groups: Vec<u64>,
    /// The highest count of copies in this group, before `last`: Go limits the product of nested repeats.
    most: u64,
    /// The count of copies in what a repeat here would apply to.
    last: Option<u64>,
}

enum Escape {
    Letter(char),
    Class(String),
}

fn literal(letter: char) -> String {
    if letter.is_alphanumeric() { letter.into() } else { format!("\\x{{{:X}}}", u32::from(letter)) }
}

/// Go lets a flag be given twice, and the last counts.
fn each_flag_once(given: &str) -> String {
    let (on, off) = given.split_once('-').unwrap_or((given, ""));
    let on: String = "imsU".chars().filter(|flag| on.contains(*flag) && !off.contains(*flag)).collect();
    let off: String = "imsU-".chars().filter(|flag| off.contains(*flag)).collect();
    if given.contains('-') { format!("{on}-{off}") } else { on }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    fn skip(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(before)
    }

    /// Until now a repeat could have changed its count, and `{0}` could have lowered it.
    fn settle_last(&mut self) {
        self.most = self.most.max(self.last.take().unwrap_or(1));
    }

    fn atom(&mut self, text: &str) {
        self.settle_last();
        self.out += text;
        self.last = Some(1);
    }

    fn step(&mut self, letter: char) -> Result<(), String> {
        match letter {
            '*' | '+' | '?' => self.repeat(&letter.to_string(), 1)?,
            '{' => self.counted_repeat()?,
            '(' => self.group()?,
            ')' => {
                self.settle_last();
                self.out.push(')');
                self.last = Some(std::mem::replace(&mut self.most, self.groups.pop().unwrap_or(1)));
            }
            '|' => {
                self.settle_last();
                self.out.push('|');
            }
            '.' | '^' | '$' => self.atom(&letter.to_string()),
            '[' => self.class()?,
            '\\' if self.skip("Q") => {
                let text = self.until("\\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
                text.chars().for_each(|letter| self.atom(&literal(letter)));
            }
            '\\' if self.rest.starts_with(['A', 'z', 'b', 'B']) => {
                let assertion = format!("\\{}", self.next().unwrap_or_default());
                self.atom(&assertion);
            }
            '\\' => match self.escape()? {
                Escape::Letter(letter) => self.atom(&literal(letter)),
                Escape::Class(class) => self.atom(&class),
            },
            other => self.atom(&literal(other)),
        }
        Ok(())
    }

    fn repeat(&mut self, operator: &str, count: u64) -> Result<(), String> {
        let inner = self.last.take().ok_or_else(|| format!("`{operator}` cannot follow another repeat, or nothing"))?;
        self.most = self.most.max(inner.saturating_mul(count));
        if self.most > MOST_REPEATS {
            return Err(format!("nothing may be repeated more than {MOST_REPEATS} times"));
        }
        self.out += operator;
        if self.skip("?") {
            self.out.push('?');
        }
        Ok(())
    }

    /// A brace that starts no count is a letter.
    fn counted_repeat(&mut self) -> Result<(), String> {
        let number = |text: &str| text.parse::<u64>().ok().filter(|number| number.to_string() == text);
        let highest = self.rest.split_once('}').and_then(|(counts, _)| match counts.split_once(',') {
            None => number(counts),
            Some((low, "")) => number(low).map(|low| low.max(1)),
            Some((low, high)) => number(low).and(number(high)),
        });
        let Some(highest) = highest else {
            self.atom(&literal('{'));
            return Ok(());
        };
        let counts = self.until("}").unwrap_or_default();
        self.repeat(&format!("{{{counts}}}"), highest)
    }

    fn group(&mut self) -> Result<(), String> {
        if ["?=", "?!", "?<=", "?<!"].iter().any(|look| self.rest.starts_with(look)) {
            return Err("a pattern cannot look ahead or behind".into());
        }
        let mut flags = String::new();
        if self.skip("?P<") || self.skip("?<") {
            let is_name = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            self.until(">").filter(is_name).ok_or("a group's name holds only letters, digits and _")?;
        } else if self.skip("?") {
            let given;
            (given, self.rest) =
                self.rest.split_at(self.rest.find(|c| !"imsU-".contains(c)).unwrap_or(self.rest.len()));
            flags = each_flag_once(given);
            if self.skip(")") {
                self.out += &if flags.is_empty() { flags } else { format!("(?{flags})") };
                return Ok(());
            }
            if !self.skip(":") {
                return Err("`(?` takes only a name, or the flags i, m, s and U".into());
            }
        }
        self.out += &format!("(?{flags}:");
        self.settle_last();
        self.groups.push(std::mem::replace(&mut self.most, 1));
        Ok(())
    }

    fn class(&mut self) -> Result<(), String> {
        let mut class = String::from(if self.skip("^") { "[^" } else { "[" });
        // A bracket in the first place is a letter.
        loop {
            if self.rest.starts_with("[:") && self.rest[2..].contains(":]") {
                let name = self.until(":]").unwrap_or_default();
                regex_syntax::ast::ClassAsciiKind::from_name(name.trim_start_matches(['[', ':', '^']))
                    .ok_or_else(|| format!("`{name}:]` is not a class"))?;
                class += &format!("{name}:]");
            } else {
                class += &self.class_item()?;
            }
            if self.skip("]") {
                self.atom(&(class + "]"));
                return Ok(());
            }
        }
    }

    fn class_item(&mut self) -> Result<String, String> {
        let read = |reader: &mut Self| match reader.next().ok_or("a `[` is not closed")? {
            '\\' => reader.escape(),
            letter => Ok(Escape::Letter(letter)),
        };
        let low = match read(self)? {
            Escape::Letter(letter) => letter,
            Escape::Class(class) => return Ok(class),
        };
        if self.rest.starts_with("-]") || !self.skip("-") {
            return Ok(literal(low));
        }
        match read(self)? {
            Escape::Letter(high) if high >= low => Ok(format!("{}-{}", literal(low), literal(high))),
            _ => Err(format!("the range from `{low}` must end in a later character")),
        }
    }

    fn escape(&mut self) -> Result<Escape, String> {
        let letter = self.next().ok_or("a pattern cannot end in a backslash")?;
        let unknown = || format!("`\\{letter}` is no escape here");
        let ascii =
            |members: &str| Escape::Class(format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" }));
        let is_octal = |letter: char| letter.is_digit(8);
        let code = |digits: Option<&str>, radix| {
            u32::from_str_radix(digits?, radix)
                .ok()
                // Go takes surrogates, which no text holds.
                .map(|code| if (0xD800..=0xDFFF).contains(&code) { 0xD7FF } else { code })
                .and_then(char::from_u32)
                .map(Escape::Letter)
        };
        Ok(match letter {
            'd' | 'D' => ascii("0-9"),
            'w' | 'W' => ascii("0-9A-Za-z_"),
            's' | 'S' => ascii("\\t\\n\\f\\r "),
            'p' | 'P' => {
                let name =
                    if self.skip("{") { self.until("}").map(str::to_owned) } else { self.next().map(String::from) };
                let name = name.ok_or_else(unknown)?;
                // Nothing is a surrogate, and Rust has no class for them.
                let name = if name == "Cs" { "^Any".into() } else { name };
                let is_negated = (letter == 'P') != name.starts_with('^');
                Escape::Class(format!("\\{}{{{}}}", if is_negated { 'P' } else { 'p' }, name.trim_start_matches('^')))
            }
            'x' if self.skip("{") => code(self.until("}"), 16).ok_or_else(unknown)?,
            'x' => {
                let digits: Option<String> = [self.next(), self.next()].into_iter().collect();
                code(digits.as_deref(), 16).ok_or_else(unknown)?
            }
            // One digit alone would refer back to a group.
            '0'..='7' if letter == '0' || self.rest.starts_with(is_octal) => {
                let more: String = self.rest.chars().take(2).take_while(|letter| is_octal(*letter)).collect();
                self.skip(&more);
                code(Some(&format!("{letter}{more}")), 8).ok_or_else(unknown)?
            }
            'a' => Escape::Letter('\x07'),
            'f' => Escape::Letter('\x0c'),
            'n' => Escape::Letter('\n'),
            'r' => Escape::Letter('\r'),
            't' => Escape::Letter('\t'),
            'v' => Escape::Letter('\x0b'),
            _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => Escape::Letter(letter),
            _ => return Err(unknown()),
        })
    }
}
