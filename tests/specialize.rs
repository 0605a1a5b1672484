//! Run-time specialization through the Rust API.

use spirv_hone::{DisassembleOptions, MapEntry, Specializer, TargetEnv, assemble, disassemble, validate};

const ENV: TargetEnv = TargetEnv::Vulkan1_3;
const SHADER: &str = r#"
OpCapability Shader
OpCapability Int8
OpCapability Float64
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %data %extra %tile
OpExecutionModeId %main LocalSizeId %width %one %one
OpName %width "width"
OpName %length "length"
OpDecorate %on SpecId 0
OpDecorate %width SpecId 1
OpDecorate %small SpecId 2
OpDecorate %scale SpecId 3
OpDecorate %Data Block
OpMemberDecorate %Data 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
OpDecorate %extra DescriptorSet 0
OpDecorate %extra Binding 1
%void = OpTypeVoid
%fn = OpTypeFunction %void
%bool = OpTypeBool
%char = OpTypeInt 8 1
%uint = OpTypeInt 32 0
%double = OpTypeFloat 64
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%on = OpSpecConstantTrue %bool
%width = OpSpecConstant %uint 8
%small = OpSpecConstant %char 1
%scale = OpSpecConstant %double 1
%length = OpSpecConstantOp %uint IAdd %width %width
%array = OpTypeArray %uint %length
%to_array = OpTypePointer Workgroup %array
%tile = OpVariable %to_array Workgroup
%Data = OpTypeStruct %double
%to_data = OpTypePointer StorageBuffer %Data
%to_double = OpTypePointer StorageBuffer %double
%data = OpVariable %to_data StorageBuffer
%extra = OpVariable %to_data StorageBuffer
%main = OpFunction %void None %fn
%entry = OpLabel
%wide = OpConvertSToF %double %small
%product = OpFMul %double %wide %scale
%first = OpAccessChain %to_double %data %zero
OpStore %first %product
OpSelectionMerge %end None
OpBranchConditional %on %then %end
%then = OpLabel
%second = OpAccessChain %to_double %extra %zero
OpStore %second %scale
OpBranch %end
%end = OpLabel
OpReturn
OpFunctionEnd
"#;

fn prepare() -> Specializer {
    prepare_text(SHADER)
}

fn prepare_text(text: &str) -> Specializer {
    Specializer::new(&assemble(text, ENV, &Default::default()).unwrap(), ENV, &Default::default()).unwrap()
}

fn specialize(specializer: &Specializer, values: &[(u32, &[u8])]) -> Result<String, String> {
    let (mut entries, mut data) = (Vec::new(), vec![0xAA]);
    for &(constant_id, bytes) in values {
        entries.push(MapEntry { constant_id, offset: data.len() as u32, size: bytes.len() });
        data.extend(bytes);
    }
    let words = specializer.specialize(&entries, &data).map_err(|error| error.to_string())?;
    validate(&words, ENV, &Default::default()).unwrap();
    let mut options = DisassembleOptions::default();
    options.friendly_names = true;
    Ok(disassemble(&words, &options).unwrap())
}

#[test]
fn values_of_every_type_are_folded_in() {
    let values: [(u32, &[u8]); 5] =
        [(0, &[0; 4]), (1, &32u32.to_ne_bytes()), (2, &[-3i8 as u8]), (3, &2.5f64.to_ne_bytes()), (99, &[1])];
    let text = specialize(&prepare(), &values).unwrap();
    for wanted in ["OpConstant %double -7.5", "%width = OpConstant %uint 32", "OpConstant %uint 64", "Binding 1"] {
        assert!(text.contains(wanted), "{wanted} in {text}");
    }
    assert!(!text.contains("Spec") && !text.contains("OpBranch") && text.matches("OpStore").count() == 1, "{text}");
}

#[test]
fn defaults_hold_and_threads_share_one_specializer() {
    let specializer = prepare();
    let alone = specialize(&specializer, &[]).unwrap();
    assert!(alone.contains("OpConstant %uint 16") && alone.matches("OpStore").count() == 2, "{alone}");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(specialize(&specializer, &[]).unwrap(), alone));
        }
    });
}

#[test]
fn only_a_small_hinted_loop_is_unrolled() {
    let fill_tile = "OpBranch %header
        %header = OpLabel
        %index = OpPhi %uint %zero %end %next %body
        %goes_on = OpULessThan %bool %index %width
        OpLoopMerge %done %body Unroll
        OpBranchConditional %goes_on %body %done
        %body = OpLabel
        %cell = OpAccessChain %to_cell %tile %index
        OpStore %cell %index
        %next = OpIAdd %uint %index %one
        OpBranch %header
        %done = OpLabel
        %head = OpAccessChain %to_cell %tile %zero
        %read = OpAtomicIIncrement %uint %head %one %zero
        %result = OpConvertUToF %double %read
        OpStore %first %result
        OpReturn";
    let shader = SHADER.replace("OpReturn", fill_tile);
    let specializer = prepare_text(&shader.replace("%Data = ", "%to_cell = OpTypePointer Workgroup %uint\n%Data = "));
    let shape = |trips: u32| {
        let text = specialize(&specializer, &[(0, &[0; 4]), (1, &trips.to_ne_bytes())]).unwrap();
        (text.matches("OpStore").count(), text.contains(" Unroll"))
    };
    assert_eq!(shape(4), (6, false));
    assert_eq!(shape(1000), (3, true));
}

#[test]
fn a_bad_value_is_an_error_that_names_its_constant() {
    let specializer = prepare();
    let error = |values: &[(u32, &[u8])]| specialize(&specializer, values).unwrap_err();
    assert_eq!(error(&[(3, &[0; 4])]), "specialization constant 3 takes 8 bytes, not 4");
    assert_eq!(error(&[(0, &[1])]), "specialization constant 0 takes 4 bytes, not 1");
    assert_eq!(error(&[(2, &[1]), (2, &[2])]), "specialization constant 2 has two entries");
    assert!(error(&[(1, &[0; 4])]).contains("the length of an array, 0"));
    let past_the_end = specializer.specialize(&[MapEntry { constant_id: 1, offset: u32::MAX, size: 4 }], &[0; 4]);
    assert!(past_the_end.unwrap_err().message().starts_with("specialization constant 1 at offset"));
}

#[test]
fn a_result_is_validated_on_request() {
    let shader = SHADER.replace("%Data = OpTypeStruct %double", "%Row = OpTypeArray %uint %width\n%Data = OpTypeStruct %double %Row %uint").replace(
        "OpDecorate %Data Block",
        "OpDecorate %Data Block\nOpDecorate %Row ArrayStride 4\nOpMemberDecorate %Data 1 Offset 8\nOpMemberDecorate %Data 2 Offset 40",
    );
    let (mut specializer, entries) = (prepare_text(&shader), [MapEntry { constant_id: 1, offset: 0, size: 4 }]);
    let (fits, overlaps) = (8u32.to_ne_bytes(), 9u32.to_ne_bytes());
    let unchecked = specializer.specialize(&entries, &overlaps).unwrap();
    let fault = validate(&unchecked, ENV, &Default::default()).unwrap_err();
    specializer.validate_results(true);
    assert!(specializer.specialize(&entries, &fits).is_ok());
    assert!(specializer.specialize(&entries, &overlaps).unwrap_err().message().contains(fault.message()));
}

#[test]
fn text_is_encoded_by_the_type_of_its_constant() {
    let specializer = prepare();
    assert_eq!(specializer.encode(0, "true").unwrap(), 1u32.to_ne_bytes());
    assert_eq!(specializer.encode(2, "-3").unwrap(), [0xFD]);
    assert_eq!(specializer.encode(3, "2.5").unwrap(), 2.5f64.to_ne_bytes());
    assert!(specializer.encode(2, "300").is_err() && specializer.encode(7, "1").is_err());
}

#[test]
fn data_takes_as_many_bytes_as_its_specialized_array() {
    let shader = SHADER
        .replace("OpMemoryModel", "OpCapability ConstantDataKHR\nOpExtension \"SPV_KHR_constant_data\"\nOpMemoryModel")
        .replace("OpDecorate %on", "OpDecorate %count SpecId 4\nOpDecorate %text SpecId 5\nOpDecorate %on")
        .replace(
            "%Data = ",
            "%count = OpSpecConstant %uint 3\n%Text = OpTypeArray %char %count\n%text = OpSpecConstantDataKHR %Text 7\n%Data = ",
        )
        .replace("%wide = OpConvertSToF %double %small", "%c = OpCompositeExtract %char %text 0\n%wide = OpConvertSToF %double %c");
    let specializer = prepare_text(&shader);
    let data = |values: &[(u32, &[u8])]| {
        let text = specialize(&specializer, values)?;
        assert!(!text.contains("Spec"), "{text}");
        let line = text.lines().find(|line| line.contains("OpConstantDataKHR")).unwrap();
        Ok(line.split(' ').skip(4).collect::<Vec<_>>().join(" "))
    };
    let five = 5u32.to_ne_bytes();
    assert_eq!(data(&[]), Ok("7".into()));
    assert_eq!(data(&[(5, &[1, 1, 0])]), Ok("257".into()));
    assert_eq!(data(&[(4, &five), (5, &[2, 0, 0, 0, 9])]), Ok("2 9".into()));
    assert_eq!(data(&[(5, &[1, 2])]), Err("specialization constant 5 takes 3 bytes, not 2".to_string()));
    assert_eq!(data(&[(4, &five)]), Err("specialization constant 5 takes 5 bytes, not 4".to_string()));
    assert_eq!(specializer.encode(5, "1,-1,3").unwrap(), [1, 0xFF, 3]);
}

#[test]
fn phis_stand_before_those_that_they_read() {
    let count_and_sum = "OpBranch %header
        %header = OpLabel
        %index = OpPhi %uint %zero %end %next %header
        %sum = OpPhi %double %scale %end %more %header
        %term = OpConvertUToF %double %index
        %more = OpFAdd %double %sum %term
        %next = OpIAdd %uint %index %one
        %goes_on = OpULessThan %bool %next %width
        OpLoopMerge %done %header None
        OpBranchConditional %goes_on %header %done
        %done = OpLabel
        OpStore %first %more
        OpReturn";
    let text = specialize(&prepare_text(&SHADER.replace("OpReturn", count_and_sum)), &[]).unwrap();
    assert!(text.find("OpPhi %double").unwrap() < text.find("OpPhi %uint").unwrap(), "{text}");
}
