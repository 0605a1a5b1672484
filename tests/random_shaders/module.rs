//! A module as the checks read it: its words beside their disassembly, which names opcodes and enumerants.

pub type Id = usize;

pub struct Inst<'a> {
    /// Without `Op`.
    pub op: &'a str,
    /// 0 if there is none, as for `ty`.
    pub result: Id,
    pub ty: Id,
    /// The operands after the type and the result.
    pub words: &'a [u32],
    /// The same operands, as text.
    pub text: Vec<&'a str>,
}

impl Inst<'_> {
    pub fn id(&self, operand: usize) -> Id {
        self.words[operand] as Id
    }

    /// The operands that are ids.
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.text.iter().filter_map(|word| parse_id(word))
    }
}

pub fn parse_id(word: &str) -> Option<Id> {
    word.strip_prefix('%')?.parse().ok()
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Decoration<'a> {
    pub member: Option<u32>,
    pub name: &'a str,
    /// The last word of the instruction.
    pub value: u32,
}

pub struct Module<'a> {
    pub insts: Vec<Inst<'a>>,
    /// For each id, where it is defined.
    pub positions: Vec<usize>,
    /// For each id, with those that it has through groups.
    pub decorations: Vec<Vec<Decoration<'a>>>,
}

impl<'a> Module<'a> {
    /// `text` has a line for each instruction, and ids as numbers.
    pub fn new(words: &'a [u32], text: &'a str) -> Module<'a> {
        let bound = words[3] as usize;
        let mut module = Module { insts: Vec::new(), positions: vec![0; bound], decorations: vec![Vec::new(); bound] };
        let mut rest = &words[5..];
        for line in text.lines().filter(|line| !line.starts_with(';')) {
            let words = rest.split_off(..rest[0] as usize >> 16).unwrap();
            let mut text: Vec<&str> = line.split_ascii_whitespace().collect();
            let result = parse_id(text[0]).unwrap_or(0);
            let op = &text[if result == 0 { 0 } else { 2 }][2..];
            let is_untyped =
                op.starts_with("Type") || matches!(op, "Label" | "String" | "ExtInstImport" | "DecorationGroup");
            let (ty, skipped_words, skipped_text) = match result {
                0 => (0, 1, 1),
                _ if is_untyped => (0, 2, 3),
                _ => (words[1] as Id, 3, 4),
            };
            text.drain(..skipped_text);
            module.positions[result] = module.insts.len();
            let inst = Inst { op, result, ty, words: &words[skipped_words..], text };
            module.take_decorations(&inst);
            module.insts.push(inst);
        }
        module
    }

    fn take_decorations(&mut self, inst: &Inst<'a>) {
        let value = inst.words.last().copied().unwrap_or(0);
        match inst.op {
            "Decorate" => self.decorations[inst.id(0)].push(Decoration { member: None, name: inst.text[1], value }),
            "MemberDecorate" => {
                self.decorations[inst.id(0)].push(Decoration {
                    member: Some(inst.words[1]),
                    name: inst.text[2],
                    value,
                });
            }
            "GroupDecorate" | "GroupMemberDecorate" => {
                for target in inst.words[1..].chunks(if inst.op == "GroupDecorate" { 1 } else { 2 }) {
                    for decoration in self.decorations[inst.id(0)].clone() {
                        self.decorations[target[0] as Id]
                            .push(Decoration { member: target.get(1).copied(), ..decoration });
                    }
                }
            }
            _ => {}
        }
    }

    pub fn definition(&self, id: Id) -> &Inst<'a> {
        &self.insts[self.positions[id]]
    }

    /// The instructions of a block, without its label.
    pub fn block(&self, label: Id) -> &[Inst<'a>] {
        let rest = &self.insts[self.positions[label] + 1..];
        &rest[..rest.iter().position(|inst| matches!(inst.op, "Label" | "FunctionEnd")).unwrap()]
    }

    pub fn decoration(&self, id: Id, name: &str) -> Option<u32> {
        self.member_decoration(id, None, name)
    }

    pub fn member_decoration(&self, id: Id, member: Option<u32>, name: &str) -> Option<u32> {
        self.decorations[id].iter().find(|found| found.member == member && found.name == name).map(|found| found.value)
    }

    pub fn execution_mode(&self, name: &str) -> Option<&Inst<'a>> {
        let mut preamble = self.insts.iter().take_while(|inst| !inst.op.starts_with("Type"));
        preamble.find(|inst| inst.op.starts_with("ExecutionMode") && inst.text[1] == name)
    }
}
