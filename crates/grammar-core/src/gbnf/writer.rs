//! Writes any grammar as GBNF, in llama.cpp's own notation. Weights are left out.

use std::fmt::Write;

use foldhash::HashSet;

use super::scanner::Scanner;
use crate::groups::holding;
use crate::{CharSet, Grammar, NonterminalId, Rule, Symbol, Terminal, Unit};

/// The same language as GBNF. In a grammar over words, one space stands between two words.
pub fn write(grammar: &Grammar) -> String {
    let writer = Writer::new(grammar);
    let mut text = String::new();
    let mut define = |name: &str, alternatives: Vec<String>| {
        // The empty class matches nothing.
        let body = if alternatives.is_empty() {
            "[]".into()
        } else {
            alternatives.join(" |\n    ")
        };
        let _ = writeln!(text, "{name} ::= {body}");
    };
    let starts = || {
        grammar
            .starts()
            .iter()
            .filter(|start| start.1 > 0.0)
            .map(|start| start.0)
    };
    if !writer.names.iter().any(|name| name == "root") {
        let written = starts().filter(|start| writer.is_written[start.index()]);
        let mut alternatives: Vec<_> = written.map(|start| writer.symbol(start.into())).collect();
        if starts().any(|start| writer.is_optional[start.index()]) {
            alternatives.push(show_text(""));
        }
        define("root", alternatives);
    }
    for parent in grammar
        .nonterminals()
        .filter(|parent| writer.is_written[parent.index()])
    {
        if let Some(repeated) = writer.repeated(parent) {
            define(
                &writer.names[parent.index()],
                vec![writer.symbol(repeated) + "*"],
            );
            continue;
        }
        let rules = grammar
            .rules_of(parent)
            .filter(|rule| writer.can_finish(rule));
        define(
            &writer.names[parent.index()],
            rules.flat_map(|rule| writer.alternatives(rule)).collect(),
        );
    }
    text
}

/// Over words, a written rule derives no empty text, so that each use knows whether it needs a
/// space; a symbol that may be empty becomes optional where it is used.
struct Writer<'a> {
    grammar: &'a Grammar,
    names: Vec<String>,
    is_productive: Vec<bool>,
    is_optional: Vec<bool>,
    is_written: Vec<bool>,
}

impl<'a> Writer<'a> {
    fn new(grammar: &'a Grammar) -> Self {
        let is_productive = parents_of(grammar, |rule| Some(rule.nonterminals().count()));
        let mut writer = Self {
            grammar,
            names: Vec::new(),
            is_optional: vec![false; is_productive.len()],
            is_written: is_productive.clone(),
            is_productive,
        };
        if grammar.unit() == Unit::Words {
            let has_word = |rule: &Rule| rule.nonterminals().count() < rule.children.len();
            writer.is_optional = parents_of(grammar, |rule| {
                (!has_word(rule)).then_some(rule.children.len())
            });
            writer.is_written = parents_of(grammar, |rule| {
                writer
                    .can_finish(rule)
                    .then_some(usize::from(!has_word(rule)))
            });
        }
        let root = match grammar.starts() {
            &[(start, _)]
                if grammar.name(start) == "root" && !writer.is_optional[start.index()] =>
            {
                writer.is_written[start.index()].then_some(start)
            }
            _ => None,
        };
        let mut taken = HashSet::from_iter([String::from("root")]);
        let name = |id| {
            if Some(id) == root {
                "root".into()
            } else {
                fresh_name(grammar, id, &mut taken)
            }
        };
        writer.names = grammar.nonterminals().map(name).collect();
        writer
    }

    fn can_finish(&self, rule: &Rule) -> bool {
        rule.weight > 0.0
            && rule
                .nonterminals()
                .all(|child| self.is_productive[child.index()])
    }

    /// The `x` of a loop `A -> | A x`, which is written `x*` since llama.cpp refuses left recursion.
    fn repeated(&self, parent: NonterminalId) -> Option<Symbol> {
        let rules = self
            .grammar
            .rules_of(parent)
            .filter(|rule| self.can_finish(rule));
        let rules: Vec<_> = rules.take(3).map(|rule| rule.children).collect();
        match (self.grammar.unit(), &rules[..]) {
            (Unit::Characters, [[], [first, once]]) if *first == parent.into() => Some(*once),
            _ => None,
        }
    }

    fn symbol(&self, symbol: Symbol) -> String {
        match symbol {
            Symbol::Nonterminal(id) => self.names[id.index()].clone(),
            Symbol::Terminal(id) => match self.grammar.terminal(id) {
                Terminal::Word(word) => show_text(word),
                Terminal::Chars(set) => show_chars(set),
                Terminal::Token(token) => {
                    // Other formats can hold any name. One that is no token's matches nothing.
                    let mut scanner = Scanner::new(token);
                    let is_token = scanner.token().is_ok() && scanner.rest().is_empty();
                    String::from(if is_token { &**token } else { "[]" })
                }
            },
        }
    }

    fn alternatives(&self, rule: Rule) -> Vec<String> {
        if self.grammar.unit() == Unit::Characters {
            return vec![self.characters(rule.children)];
        }
        let holds =
            |flags: &[bool], child: &Symbol| child.nonterminal().map(|id| flags[id.index()]);
        let is_optional = |child: &Symbol| holds(&self.is_optional, child) == Some(true);
        let children = rule
            .children
            .iter()
            .filter(|child| holds(&self.is_written, child) != Some(false));
        let children: Vec<_> = children.copied().collect();
        let later = |child: &Symbol| match self.symbol(*child) {
            shown if is_optional(child) => format!(" (\" \" {shown})?"),
            shown => format!(" \" \" {shown}"),
        };
        // One alternative for each child that may be the first to give a word.
        let optional = children
            .iter()
            .take_while(|child| is_optional(child))
            .count();
        let beginning_at = |first: usize| {
            self.symbol(children[first])
                + &children[first + 1..].iter().map(later).collect::<String>()
        };
        (0..children.len().min(optional + 1))
            .map(beginning_at)
            .collect()
    }

    /// A right-hand side, with each run of single characters as one literal.
    fn characters(&self, children: &[Symbol]) -> String {
        let only = |child: &Symbol| match *child {
            Symbol::Terminal(id) => match self.grammar.terminal(id) {
                Terminal::Chars(set) => set.only(),
                _ => None,
            },
            Symbol::Nonterminal(_) => None,
        };
        let runs = children.chunk_by(|a, b| only(a).and(only(b)).is_some());
        let show = |run: &[Symbol]| match run.iter().map(only).collect::<Option<String>>() {
            Some(text) => show_text(&text),
            None => self.symbol(run[0]),
        };
        let parts: Vec<_> = runs.map(show).collect();
        if parts.is_empty() {
            show_text("")
        } else {
            parts.join(" ")
        }
    }
}

/// The nonterminals with a rule of which `needed` children, or more, are such nonterminals.
fn parents_of(grammar: &Grammar, needed: impl Fn(&Rule) -> Option<usize>) -> Vec<bool> {
    let nonterminals = grammar.nonterminals().len();
    let (mut missing, mut uses) = (vec![1; nonterminals], Vec::new());
    for (rule, node) in grammar.rules().zip(nonterminals as u32..) {
        missing.push(
            needed(&rule)
                .filter(|_| rule.weight > 0.0)
                .unwrap_or(usize::MAX),
        );
        uses.extend(rule.nonterminals().map(|child| (child.0, node)));
        uses.push((node, rule.parent.0));
    }
    let mut holds = holding(missing, uses);
    holds.truncate(nonterminals);
    holds
}

/// A name of letters, digits and hyphens that no other rule has.
fn fresh_name(grammar: &Grammar, id: NonterminalId, taken: &mut HashSet<String>) -> String {
    let plain = grammar
        .name(id)
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let mut name = if plain.starts_with(char::is_alphanumeric) {
        plain
    } else {
        format!("x{plain}")
    };
    while !taken.insert(name.clone()) {
        name = format!("{name}-{}", id.0);
    }
    name
}

/// A literal for this text.
pub fn show_text(text: &str) -> String {
    let mut shown = String::from('"');
    text.chars()
        .for_each(|character| escape(character, "\"\\", &mut shown));
    shown + "\""
}

/// The shortest of a literal, a class, a negated class and `.` for this set.
pub fn show_chars(set: &CharSet) -> String {
    if let Some(only) = set.only() {
        return show_text(only.encode_utf8(&mut [0; 4]));
    }
    let others = set.complement();
    let (mut shown, set) = match others.ranges().len() {
        0 => return ".".into(),
        count if count < set.ranges().len() || set.contains(char::MAX) => {
            (String::from("[^"), &others)
        }
        _ => (String::from("["), set),
    };
    for &(low, high) in set.ranges() {
        escape(low, "[]\\", &mut shown);
        if (low..high).nth(1).is_some() {
            shown.push('-');
        }
        if low < high {
            escape(high, "[]\\", &mut shown);
        }
    }
    shown + "]"
}

fn escape(character: char, special: &str, shown: &mut String) {
    let code = u32::from(character);
    let in_class = special.contains('[');
    let is_visible = character.escape_debug().len() == 1 || character.is_ascii_graphic();
    let _ = match character {
        '\t' | '\r' | '\n' => write!(shown, "{}", character.escape_default()),
        _ if special.contains(character) => write!(shown, "\\{character}"),
        // Not every reader takes `\-`, and none takes `\^`.
        '-' | '^' if in_class => write!(shown, "\\x{code:02X}"),
        _ if is_visible => write!(shown, "{character}"),
        '\0'..='\u{ff}' => write!(shown, "\\x{code:02X}"),
        '\0'..='\u{ffff}' => write!(shown, "\\u{code:04X}"),
        _ => write!(shown, "\\U{code:08X}"),
    };
}
