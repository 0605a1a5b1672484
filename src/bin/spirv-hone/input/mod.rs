//! Reads a module in whichever form it was saved, and says what a file is if it holds none.

mod numbers;
mod text;

use std::io::Read;
use std::path::Path;

use spirv_hone::{AssembleOptions, TargetEnv};

use crate::message::{Message, Result};
use crate::output::is_stream;
use crate::terminal::shown_path;

pub const FORMS: &str =
    "An input is a binary in either byte order, assembly, hexadecimal words or bytes, or a C array.";

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

/// What the start of a file that is not SPIR-V shows it to be.
const SIGNATURES: &[(&[u8], &str)] = &[
    (b"DXBC", "a DXIL or DXBC container for Direct3D, not SPIR-V; DXC writes SPIR-V with -spirv"),
    (b"DXIL", "DXIL, not SPIR-V; DXC writes SPIR-V with -spirv"),
    (b"BC\xC0\xDE", "LLVM bitcode or DXIL, not SPIR-V"),
    (b"MTLB", "a Metal library, not SPIR-V"),
    (b"\x7FELF", "an ELF file, not SPIR-V"),
    (b"\x1F\x8B", "compressed with gzip; unpack it first"),
    (b"PK\x03\x04", "a ZIP archive; unpack it first"),
    (b"version https://git-lfs", "a Git LFS pointer; 'git lfs pull' fetches the file itself"),
];

/// Words that give away text in another language.
const LANGUAGES: &[(&[&str], &str)] = &[
    (&["\"dxil-ms-dx\"", "@dx.op.", "!dx.version"], "disassembled DXIL, not SPIR-V; DXC writes SPIR-V with -spirv"),
    (&["#version", "gl_", "layout(", "layout ("], "GLSL source, not SPIR-V; compile it first, with glslang or glslc"),
    (&["@vertex", "@fragment", "@compute"], "WGSL source, not SPIR-V; compile it first, with naga or Tint"),
    (&["<metal_stdlib>"], "Metal source, not SPIR-V"),
    (
        &["SV_", "cbuffer", "numthreads", "register(", "float4", "float3", "Texture2D", "StructuredBuffer"],
        "HLSL source, not SPIR-V; compile it first, with 'dxc -spirv' or glslang",
    ),
    (&["void main", "vec4", "uniform "], "GLSL source, not SPIR-V; compile it first, with glslang or glslc"),
];

/// How to assemble an input that turns out to be assembly.
pub struct Assembly<'a> {
    /// The environment to use whatever the text's header says.
    pub forced_env: Option<TargetEnv>,
    /// The environment for text whose header gives no version.
    pub default_env: TargetEnv,
    pub options: &'a AssembleOptions,
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read =
        if is_stream(path) { std::io::stdin().read_to_end(&mut bytes).map(|_| bytes) } else { std::fs::read(path) };
    read.map_err(|error| Message::error(format!("cannot read {}: {error}", shown_path(path))))
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&text::decode(&read_bytes(path)?)?).into())
}

/// The module's words, in this machine's byte order.
pub fn read_module(path: &Path, assembly: &Assembly) -> Result<Vec<u32>> {
    let bytes = read_bytes(path)?;
    if byte_order(&bytes).is_some() {
        return binary(&bytes);
    }
    if let Some((_, what)) = SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(is(what));
    }
    if !bytes.is_empty() && [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()].iter().any(|magic| magic.starts_with(&bytes)) {
        return Err(is("cut short inside its magic number"));
    }
    let text = text::decode(&bytes)?;
    match text.trim_ascii() {
        [] => Err(is("empty")),
        start if byte_order(start).is_some() => Err(is("a binary that was damaged by being saved as text")),
        _ if text.contains(&0) => Err(is("neither text nor SPIR-V: it has a zero byte, but no magic number")),
        [b';' | b'%' | b'!', ..] | [b'O', b'p', ..] => assemble(&text, assembly),
        _ => match numbers::parse(&text)? {
            Some(bytes) => binary(&bytes),
            None => assemble(&text, assembly),
        },
    }
}

fn is(what: &str) -> Message {
    Message::error(format!("the input is {what}"))
}

/// How to read a word, if `bytes` start with the magic number.
fn byte_order(bytes: &[u8]) -> Option<fn([u8; 4]) -> u32> {
    let first = *bytes.first_chunk()?;
    [u32::from_le_bytes as fn(_) -> _, u32::from_be_bytes].into_iter().find(|read| read(first) == MAGIC)
}

/// Where each instruction starts. The last offset is the module's end, or the start of the first instruction whose
/// length is 0 or runs past that end.
pub fn instruction_offsets(words: &[u32]) -> impl Iterator<Item = usize> {
    let next = |&at: &usize| Some(at + (*words.get(at)? as usize >> 16)).filter(|&end| end > at && end <= words.len());
    std::iter::successors((words.len() >= HEADER_WORDS).then_some(HEADER_WORDS), next)
}

fn binary(bytes: &[u8]) -> Result<Vec<u32>> {
    let read = byte_order(bytes).unwrap_or(u32::from_le_bytes);
    let (whole, odd) = bytes.as_chunks();
    let words: Vec<u32> = whole.iter().copied().map(read).collect();
    let Some(end) = instruction_offsets(&words).last() else { return Err(is("cut short inside its header")) };
    let (end, rest) = (end * 4, &bytes[end * 4..]);
    if !rest.is_empty() && rest.iter().all(|byte| matches!(byte, 0 | 0xFF | 0xCC | 0xCD | b'\r' | b'\n')) {
        let padding = rest.len();
        return Err(Message::error(format!(
            "the module ends at byte {end}, before {padding} bytes of trailing padding"
        )));
    }
    if !odd.is_empty() {
        return Err(is(&format!("cut short: its {} bytes are not a whole number of 4-byte words", bytes.len())));
    }
    Ok(words)
}

fn assemble(text: &[u8], assembly: &Assembly) -> Result<Vec<u32>> {
    let env = assembly.forced_env.or_else(|| header_env(text)).unwrap_or(assembly.default_env);
    spirv_hone::assemble(text, env, assembly.options).map_err(|error| {
        let (source, before) = (String::from_utf8_lossy(text), &text[..error.position().index]);
        // Assembly can quote its source, so only text that fails before any opcode can be another language.
        let has_opcode = before.split(|&byte| byte == b'\n').any(|line| {
            line.split(|&byte| byte == b';').next().is_some_and(|code| code.windows(2).any(|pair| pair == b"Op"))
        });
        let starts_as_assembly = has_opcode || text[before.len()..].starts_with(b"Op");
        match LANGUAGES.iter().find(|(marks, _)| marks.iter().any(|mark| source.contains(mark))) {
            Some((_, what)) if !starts_as_assembly => is(what),
            _ => Message::in_text(&error, text),
        }
    })
}

/// The version in the comments that start a disassembly.
fn header_env(text: &[u8]) -> Option<TargetEnv> {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut comments = lines.take_while(|line| matches!(line, [] | [b';', ..]));
    let version = comments.find_map(|line| line.strip_prefix(b"; Version: "))?;
    format!("spv{}", String::from_utf8_lossy(version.split(u8::is_ascii_whitespace).next()?)).parse().ok()
}
