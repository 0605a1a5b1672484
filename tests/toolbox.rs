//! `diff`, `reduce`, `lint`, `cfg` and `objdump`.

#[path = "support/folder.rs"]
mod folder;

use folder::{Folder, PROGRAM};

/// A fragment shader with this code in `main`.
fn shader(code: &str) -> String {
    format!(
        r#"OpCapability Shader
        OpCapability ShaderNonUniform
        OpCapability GroupNonUniformBallot
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %smooth %flat %out %textures %push
        OpExecutionMode %main OriginUpperLeft
        %file = OpString "sky.frag"
        OpName %smooth "smooth"
        OpName %flat "material"
        OpName %textures "textures"
        OpDecorate %smooth Location 0
        OpDecorate %flat Location 1
        OpDecorate %flat Flat
        OpDecorate %out Location 0
        OpDecorate %textures DescriptorSet 0
        OpDecorate %textures Binding 0
        OpDecorate %Push Block
        OpMemberDecorate %Push 0 Offset 0
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %three = OpConstant %uint 3
        %half = OpConstant %float 0.5
        %Image = OpTypeImage %float 1D 0 0 0 1 Unknown
        %Texture = OpTypeSampledImage %Image
        %Textures = OpTypeArray %Texture %three
        %Push = OpTypeStruct %uint
        %in_float = OpTypePointer Input %float
        %in_uint = OpTypePointer Input %uint
        %out_float = OpTypePointer Output %float
        %to_texture = OpTypePointer UniformConstant %Texture
        %to_textures = OpTypePointer UniformConstant %Textures
        %to_push = OpTypePointer PushConstant %Push
        %push_uint = OpTypePointer PushConstant %uint
        %smooth = OpVariable %in_float Input
        %flat = OpVariable %in_uint Input
        %out = OpVariable %out_float Output
        %textures = OpVariable %to_textures UniformConstant
        %push = OpVariable %to_push PushConstant
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %x = OpLoad %float %smooth
        %material = OpLoad %uint %flat
        %setting_at = OpAccessChain %push_uint %push %zero
        %setting = OpLoad %uint %setting_at
        %by_pixel = OpFOrdLessThan %bool %x %half
        %by_primitive = OpIEqual %bool %material %one
        %by_draw = OpIEqual %bool %setting %one
        {code}
        OpReturn
        OpFunctionEnd
        "#
    )
    .replace("OpCapability Shader\n", "OpCapability Shader\nOpCapability Sampled1D\n")
}

const SLOPE: &str = "OpLine %file 12 0 \n %slope = OpDPdx %float %x \n OpStore %out %slope";

fn branch(condition: &str, inside: &str, after: &str) -> String {
    format!(
        "OpLine %file 11 0 \n OpSelectionMerge %join None \n OpBranchConditional %{condition} %then %join
        %then = OpLabel \n {inside} \n %join = OpLabel \n {after}"
    )
}

fn sample(index: &str) -> String {
    format!(
        "%at = OpAccessChain %to_texture %textures %{index} \n %texture = OpLoad %Texture %at
        %texel = OpImageSampleExplicitLod %vec4 %texture %x Lod %half
        %red = OpCompositeExtract %float %texel 0 \n OpStore %out %red"
    )
}

/// A loop that counts `%i` up to `limit`.
fn counted(limit: &str, inside: &str, after: &str) -> String {
    format!(
        "OpBranch %loop \n %loop = OpLabel \n %i = OpPhi %uint %zero %entry %next %body
        %more = OpULessThan %bool %i %{limit} \n OpLoopMerge %exit %body None \n OpBranchConditional %more %body %exit
        %body = OpLabel \n {inside} \n %next = OpIAdd %uint %i %one \n OpBranch %loop \n %exit = OpLabel \n {after}"
    )
}

fn findings(text: &str) -> Vec<serde_json::Value> {
    let folder = Folder::empty();
    folder.write("a.spvasm", text);
    let report: serde_json::Value = serde_json::from_str(&folder.succeed("lint a.spvasm --json")).unwrap();
    report["files"][0]["messages"].as_array().unwrap().clone()
}

#[test]
fn lint_finds_faults_and_no_others() {
    let (inside, first) =
        (format!("{SLOPE} \n OpBranch %join"), "%first = OpGroupNonUniformBroadcastFirst %uint %three %material");
    let waterfall = branch("same", &format!("{} \n OpBranch %join", sample("material")), "");
    let marked =
        |id: &str| shader(&sample("material")).replace("%void = ", &format!("OpDecorate %{id} NonUniform \n %void = "));
    let barrier = |input: &str| {
        format!(
            "OpCapability Shader \n OpMemoryModel Logical GLSL450 \n OpEntryPoint GLCompute %main \"main\" %id
            OpExecutionMode %main LocalSize 8 1 1 \n OpDecorate %id BuiltIn {input}
            %void = OpTypeVoid \n %bool = OpTypeBool \n %uint = OpTypeInt 32 0 \n %uvec3 = OpTypeVector %uint 3
            %two = OpConstant %uint 2 \n %order = OpConstant %uint 264 \n %input = OpTypePointer Input %uvec3
            %id = OpVariable %input Input \n %signature = OpTypeFunction %void \n %main = OpFunction %void None %signature
            %entry = OpLabel \n %ids = OpLoad %uvec3 %id \n %x = OpCompositeExtract %uint %ids 0
            %beyond = OpULessThan %bool %two %x \n OpSelectionMerge %rest None \n OpBranchConditional %beyond %leave %rest
            %leave = OpLabel \n OpReturn \n %rest = OpLabel \n OpControlBarrier %two %two %order \n OpReturn \n OpFunctionEnd"
        )
    };
    let end = "%lane = OpConvertFToU %uint %x \n %end = OpIAdd %uint %setting %lane";
    let cases = [
        (shader(&branch("by_pixel", &inside, "")), Some("derivative")),
        (shader(&branch("by_pixel", "OpKill", SLOPE)), Some("derivative")),
        (shader(&branch("by_primitive", &inside, "")), None),
        (shader(&branch("by_draw", &inside, "")), None),
        (shader(&branch("by_pixel", "OpStore %out %x \n OpBranch %join", SLOPE)), None),
        (shader(&sample("material")), Some("descriptor-index")),
        (shader(&sample("setting")), None),
        (marked("at"), None),
        (marked("texture"), None),
        (shader(&format!("{first} \n {}", sample("first"))), None),
        (shader(&format!("{first} \n %same = OpIEqual %bool %first %material \n {waterfall}")), None),
        (shader(&counted("material", &sample("i"), "")), None),
        (shader(&counted("material", "", &sample("i"))), Some("descriptor-index")),
        (shader(&counted("setting", "", &sample("i"))), None),
        (
            shader(&branch(
                "by_pixel",
                "OpBranch %join",
                &format!("%pick = OpPhi %uint %zero %entry %one %then \n {}", sample("pick")),
            )),
            Some("descriptor-index"),
        ),
        (shader(&format!("{end} \n {}", counted("end", SLOPE, "").replace("%zero %entry", "%lane %entry"))), None),
        (shader(&format!("{end} \n {}", counted("end", SLOPE, ""))), Some("derivative")),
        (barrier("GlobalInvocationId"), Some("barrier")),
        (barrier("WorkgroupId"), None),
    ];
    for (number, (text, rule)) in cases.iter().enumerate() {
        let rules: Vec<_> = findings(text).iter().map(|found| found["rule"].as_str().unwrap().to_string()).collect();
        assert_eq!(rules, Vec::from_iter(*rule), "case {number}");
    }
    let found = &findings(&cases[0].0)[0];
    assert_eq!(found["source"], serde_json::json!({ "file": "sky.frag", "line": 12 }));
    assert!(found["text"].as_str().unwrap().ends_with("the branch at sky.frag:11 depends on %smooth"), "{found}");

    let folder = Folder::empty();
    folder.write("a.spvasm", &cases[0].0);
    assert!(folder.fail("lint --strict a.spvasm").contains("OpDPdx"));
}

fn changes(old: &str, new: &str) -> Vec<String> {
    let folder = Folder::empty();
    folder.write("old.spvasm", old);
    folder.write("new.spvasm", new);
    let text = folder.succeed("diff --no-indent old.spvasm new.spvasm");
    text.lines().filter(|line| !line.starts_with(' ')).map(String::from).collect()
}

#[test]
fn diff_shows_edits_and_not_order_or_numbers() {
    let old = shader(&branch("by_pixel", &format!("{} \n OpBranch %join", sample("setting")), SLOPE));
    let moved =
        |text: &str, line: &str, before: &str| text.replace(line, "").replace(before, &format!("{line}\n{before}"));
    let reordered = moved(&old, "%float = OpTypeFloat 32", "%void = ");
    let reordered = moved(&reordered, "OpDecorate %out Location 0", "OpDecorate %smooth");
    let reordered = moved(&reordered, "%out = OpVariable %out_float Output", "%smooth = ");
    assert_eq!(changes(&old, &reordered.replace("%smooth %flat %out", "%out %flat %smooth")), [""; 0]);

    let edited = changes(&old, &reordered.replace("%float 0.5", "%float 0.75"));
    assert!(
        matches!(&edited[..], [a, b] if a.ends_with(" 0.5") && b[1..] == a[1..].replace("0.5", "0.75")),
        "{edited:?}"
    );
    assert_eq!(changes(&old, &old.replace("Binding 0", "Binding 4")).len(), 2);
    let added = changes(&old, &old.replace("OpStore %out %slope", "%up = OpFNegate %float %slope \n OpStore %out %up"));
    assert_eq!(added.iter().map(|line| &line[..1]).collect::<String>(), "-+-++", "{added:?}");
}

#[test]
fn diff_compares_folders() {
    let folder = Folder::empty();
    for (name, code) in
        [("old/same.spv", ""), ("new/same.spv", ""), ("old/a/b.spv", ""), ("new/a/b.spv", SLOPE), ("new/c.spv", "")]
    {
        folder.write(name, shader(code));
    }
    let done = folder.run("diff old new", b"");
    let text = String::from_utf8(done.stdout).unwrap();
    assert!(
        text.contains("b.spv\n") && text.contains("OpDPdx") && text.contains("c.spv") && !text.contains("same.spv"),
        "{text}"
    );
    assert_eq!(done.stderr, b"1 the same, 1 different, 1 on one side only, 0 failed\n");
}

#[test]
fn cfg_nests_constructs_and_keeps_names_as_text() {
    let folder = Folder::empty();
    let inner = branch("by_pixel", "OpBranch %join", "OpBranch %last \n %last = OpLabel");
    let code = counted("setting", &inner, "")
        .replace("%next %body", "%next %last")
        .replace("%exit %body None", "%exit %last None");
    folder.write(
        "a.spvasm",
        shader(&code).replace("OpName %smooth", "OpName %main \"\\\"]; &lt; \\\\N\x1b\" \n OpName %smooth"),
    );
    let text = folder.succeed("cfg a.spvasm");
    assert!(text.contains(r#"label="\"]; &amp;lt; \\N\\u001b\l";"#), "{text}");
    let depth_at = |what: &str| {
        text[..text.find(what).unwrap()].matches('{').count() - text[..text.find(what).unwrap()].matches('}').count()
    };
    assert_eq!((depth_at("label=loop"), depth_at("label=if"), depth_at("->")), (3, 4, 1));
    assert!(text.contains("sky.frag:11") && !text.contains("OpIAdd"));
    assert!(folder.succeed("cfg --instructions a.spvasm").contains("OpIAdd"));
}

#[test]
fn objdump_writes_only_inside_its_folder() {
    let folder = Folder::empty();
    let names = ["../../up.h", "/etc/up.h", "C:\\\\x\\\\NUL.h", "..", "c:drive"];
    let strings: String =
        names.iter().enumerate().map(|(at, name)| format!("%n{at} = OpString \"{name}\"\n")).collect();
    let sources: String = (0..names.len())
        .map(|at| format!("OpSource HLSL 600 %n{at} \"text {at}\" \n OpSourceContinued \"!\"\n"))
        .collect();
    let text = shader("").replace("OpName %smooth", &format!("{strings}{sources} OpName %smooth"));
    folder.write("a.spvasm", text.replace("OpDecorate %smooth", "OpModuleProcessed \"-O3\" \n OpDecorate %smooth"));
    assert_eq!(folder.succeed("objdump --entrypoint --compiler-cmd a.spvasm"), "main Fragment\n-O3\n");
    assert!(folder.succeed("objdump --source a.spvasm").starts_with("../../up.h:\ntext 0!\n"));

    folder.succeed("objdump --source --outdir deep/out a.spvasm");
    for (at, name) in ["up.h", "1-up.h", "_NUL.h", "_", "c_drive"].iter().enumerate() {
        assert_eq!(folder.read(&format!("deep/out/{name}")), format!("text {at}!").as_bytes());
    }
    assert!(folder.fail("objdump --source --outdir deep/out a.spvasm").contains("--force"));
    folder.succeed("objdump --source -f --outdir deep/out a.spvasm");
    #[cfg(unix)]
    {
        folder.link("linked/up.h", "../a.spvasm");
        assert!(folder.fail("objdump --source -f --outdir linked a.spvasm").contains("no plain file"));
    }
}

#[cfg(unix)]
#[test]
fn reduce_keeps_what_the_test_needs_and_little_else() {
    let folder = Folder::empty();
    let code = branch("by_pixel", &format!("{SLOPE} \n OpBranch %join"), &sample("setting"));
    folder.write("a.spvasm", shader(&code));
    folder.write("test.sh", format!("'{PROGRAM}' val $1 || touch invalid\n'{PROGRAM}' dis $1 | grep -q OpDPdx"));
    folder.succeed("reduce -j1 a.spvasm -o one.spv -- sh test.sh");
    let text = folder.succeed("dis --no-header one.spv");
    assert!(text.contains("OpDPdx") && text.lines().count() <= 13, "{text}");
    folder.succeed("reduce -j3 --fail-on-validation-error --temp-file-prefix=try a.spvasm -o three.spv -- sh test.sh");
    assert_eq!(folder.read("one.spv"), folder.read("three.spv"));
    assert_eq!(std::fs::read_dir(folder.path(".")).unwrap().count(), 4, "a candidate was invalid, or was left behind");

    folder.succeed("reduce --step-limit=1 a.spvasm -o early.spv -- sh test.sh");
    assert!(folder.succeed("dis early.spv").contains("OpImageSampleExplicitLod"));
    assert!(folder.fail("reduce a.spvasm -o none.spv -- false").contains("fails on the input"));
    assert!(folder.fail("reduce --target-function=2 a.spvasm -o none.spv -- true").contains("no function"));

    // The third test ends the reducer.
    folder.write("stop.sh", "echo >> count; [ $(wc -l < count) -lt 3 ] || kill -9 $PPID");
    folder.run("reduce -j1 --temp-file-prefix=try a.spvasm -o best.spv -- sh stop.sh", b"");
    assert!(!folder.succeed("dis best.spv").contains("OpLine"));
}

/// The text of what is left, and how many tests ran.
#[cfg(unix)]
fn reduced(text: &str, function: u32, test: &str) -> (String, usize) {
    let folder = Folder::empty();
    folder.write("a.spvasm", text);
    folder.write("test.sh", format!("echo >> count; '{PROGRAM}' {test}"));
    folder.succeed(&format!("reduce -j1 --target-function={function} a.spvasm -o small.spv -- sh test.sh"));
    (folder.succeed("dis --no-header small.spv"), folder.read("count").len())
}

#[cfg(unix)]
#[test]
fn reduce_bisects_and_takes_code_out_of_calls_and_loops() {
    let filler = |name: &str| (0..250).map(|n| format!("%{name}{n} = OpFMul %float %half %half\n")).collect::<String>();
    let callee = format!(
        "%callee = OpFunction %void None %signature \n %start = OpLabel \n {} %slope = OpDPdx %float %half \n {}
        OpReturn \n OpFunctionEnd",
        filler("a"),
        filler("b")
    );
    let text = shader(&counted("setting", "%call = OpFunctionCall %void %callee", "")) + &callee;
    let (small, tests) = reduced(&text, 0, "dis $1 | grep -q OpDPdx");
    assert_eq!((small.matches("OpLabel").count(), small.lines().count()), (1, 13), "{small}");
    // Nine halvings, and the input, stripping, the smallest module, and that without its one instruction.
    assert!(tests <= 9 + 4, "{tests}");
}

#[cfg(unix)]
#[test]
fn reduce_shortens_the_chain_that_keeps_a_value_alive() {
    let chain: String = (0..40).map(|n| format!("%v{} = OpDPdy %float %v{n}\n", n + 1)).collect();
    let text = shader(&format!("%v0 = OpDPdx %float %x \n {chain} OpStore %out %v40"));
    let (small, _) = reduced(&text, 0, &format!("opt -O $1 -o - | '{PROGRAM}' dis | grep -q OpDPdx"));
    assert!(small.contains("OpDPdx") && small.contains("OpStore") && !small.contains("OpDPdy"), "{small}");
}

#[cfg(unix)]
#[test]
fn reduce_changes_only_the_target_function() {
    let other = "%other = OpFunction %void None %signature \n %start = OpLabel \n %slope = OpDPdx %float %half
        OpReturn \n OpFunctionEnd";
    // The entry point has the first id.
    let (small, _) = reduced(&(shader("%call = OpFunctionCall %void %other") + other), 1, "val $1");
    assert!(small.contains("OpDPdx") && small.contains("OpName %textures") && !small.contains("OpLoad"), "{small}");
}
