//! The `dx.op` operations: each one's number, the function that it shares with its class, and its effect.

use crate::llvm::{Effect, Instruction, Operation};

macro_rules! operations {
    ($($name:ident = $number:literal, $class:literal, $effect:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum DxOp { $($name = $number),* }

        impl DxOp {
            /// The part of the function's name between `dx.op.` and the overload.
            pub fn class(self) -> &'static str {
                match self { $(DxOp::$name => $class),* }
            }

            pub fn effect(self) -> Effect {
                match self { $(DxOp::$name => Effect::$effect),* }
            }

            /// The operation that an instruction calls, which its first argument names.
            pub fn called_by(instruction: &Instruction) -> Option<DxOp> {
                match (instruction.operation, instruction.operands.first()?.bits()?) {
                    $((Operation::Call(_), $number) => Some(DxOp::$name),)*
                    _ => None,
                }
            }
        }
    };
}

operations! {
    // Stage inputs and outputs.
    LoadInput = 4, "loadInput", None;
    StoreOutput = 5, "storeOutput", Any;
    Discard = 82, "discard", Any;
    SampleIndex = 90, "sampleIndex", None;
    Coverage = 91, "coverage", None;
    ThreadId = 93, "threadId", None;
    GroupId = 94, "groupId", None;
    ThreadIdInGroup = 95, "threadIdInGroup", None;
    FlattenedThreadIdInGroup = 96, "flattenedThreadIdInGroup", None;
    ViewId = 138, "viewID", None;
    IsHelperLane = 221, "isHelperLane", ReadsMemory;
    EvalSnapped = 87, "evalSnapped", None;
    EvalSampleIndex = 88, "evalSampleIndex", None;
    EvalCentroid = 89, "evalCentroid", None;
    InnerCoverage = 92, "innerCoverage", None;
    AttributeAtVertex = 137, "attributeAtVertex", None;
    StartVertexLocation = 256, "startVertexLocation", None;
    StartInstanceLocation = 257, "startInstanceLocation", None;

    // Geometry, tessellation and mesh shaders.
    EmitStream = 97, "emitStream", Any;
    CutStream = 98, "cutStream", Any;
    GeometryInstanceId = 100, "gsInstanceID", None;
    LoadOutputControlPoint = 103, "loadOutputControlPoint", None;
    LoadPatchConstant = 104, "loadPatchConstant", None;
    DomainLocation = 105, "domainLocation", None;
    StorePatchConstant = 106, "storePatchConstant", Any;
    OutputControlPointId = 107, "outputControlPointID", None;
    PrimitiveId = 108, "primitiveID", None;
    SetMeshOutputCounts = 168, "setMeshOutputCounts", Any;
    EmitIndices = 169, "emitIndices", Any;
    GetMeshPayload = 170, "getMeshPayload", ReadsMemory;
    StoreVertexOutput = 171, "storeVertexOutput", Any;
    StorePrimitiveOutput = 172, "storePrimitiveOutput", Any;
    DispatchMesh = 173, "dispatchMesh", Any;

    // Ray-tracing shaders.
    InstanceId = 141, "instanceID", None;
    InstanceIndex = 142, "instanceIndex", None;
    HitKind = 143, "hitKind", None;
    RayFlags = 144, "rayFlags", None;
    DispatchRaysIndex = 145, "dispatchRaysIndex", None;
    DispatchRaysDimensions = 146, "dispatchRaysDimensions", None;
    WorldRayOrigin = 147, "worldRayOrigin", None;
    WorldRayDirection = 148, "worldRayDirection", None;
    ObjectRayOrigin = 149, "objectRayOrigin", None;
    ObjectRayDirection = 150, "objectRayDirection", None;
    ObjectToWorld = 151, "objectToWorld", None;
    WorldToObject = 152, "worldToObject", None;
    RayTMin = 153, "rayTMin", None;
    RayTCurrent = 154, "rayTCurrent", ReadsMemory;
    IgnoreHit = 155, "ignoreHit", NoReturn;
    AcceptHitAndEndSearch = 156, "acceptHitAndEndSearch", NoReturn;
    TraceRay = 157, "traceRay", Any;
    ReportHit = 158, "reportHit", Any;
    CallShader = 159, "callShader", Any;
    PrimitiveIndex = 161, "primitiveIndex", None;
    GeometryIndex = 213, "geometryIndex", None;

    // Ray queries.
    AllocateRayQuery = 178, "allocateRayQuery", Any;
    TraceRayInline = 179, "rayQuery_TraceRayInline", Any;
    Proceed = 180, "rayQuery_Proceed", Any;
    Abort = 181, "rayQuery_Abort", Any;
    CommitTriangle = 182, "rayQuery_CommitNonOpaqueTriangleHit", Any;
    CommitProcedural = 183, "rayQuery_CommitProceduralPrimitiveHit", Any;
    CommittedStatus = 184, "rayQuery_StateScalar", ReadsMemory;
    CandidateType = 185, "rayQuery_StateScalar", ReadsMemory;
    CandidateObjectToWorld = 186, "rayQuery_StateMatrix", ReadsMemory;
    CandidateWorldToObject = 187, "rayQuery_StateMatrix", ReadsMemory;
    CommittedObjectToWorld = 188, "rayQuery_StateMatrix", ReadsMemory;
    CommittedWorldToObject = 189, "rayQuery_StateMatrix", ReadsMemory;
    CandidateNonOpaque = 190, "rayQuery_StateScalar", ReadsMemory;
    CandidateFrontFace = 191, "rayQuery_StateScalar", ReadsMemory;
    CommittedFrontFace = 192, "rayQuery_StateScalar", ReadsMemory;
    CandidateBarycentrics = 193, "rayQuery_StateVector", ReadsMemory;
    CommittedBarycentrics = 194, "rayQuery_StateVector", ReadsMemory;
    QueryFlags = 195, "rayQuery_StateScalar", ReadsMemory;
    QueryOrigin = 196, "rayQuery_StateVector", ReadsMemory;
    QueryDirection = 197, "rayQuery_StateVector", ReadsMemory;
    QueryTMin = 198, "rayQuery_StateScalar", ReadsMemory;
    CandidateT = 199, "rayQuery_StateScalar", ReadsMemory;
    CommittedT = 200, "rayQuery_StateScalar", ReadsMemory;
    CandidateInstanceIndex = 201, "rayQuery_StateScalar", ReadsMemory;
    CandidateInstanceId = 202, "rayQuery_StateScalar", ReadsMemory;
    CandidateGeometryIndex = 203, "rayQuery_StateScalar", ReadsMemory;
    CandidatePrimitiveIndex = 204, "rayQuery_StateScalar", ReadsMemory;
    CandidateOrigin = 205, "rayQuery_StateVector", ReadsMemory;
    CandidateDirection = 206, "rayQuery_StateVector", ReadsMemory;
    CommittedInstanceIndex = 207, "rayQuery_StateScalar", ReadsMemory;
    CommittedInstanceId = 208, "rayQuery_StateScalar", ReadsMemory;
    CommittedGeometryIndex = 209, "rayQuery_StateScalar", ReadsMemory;
    CommittedPrimitiveIndex = 210, "rayQuery_StateScalar", ReadsMemory;
    CommittedOrigin = 211, "rayQuery_StateVector", ReadsMemory;
    CommittedDirection = 212, "rayQuery_StateVector", ReadsMemory;
    CandidateHitGroupOffset = 214, "rayQuery_StateScalar", ReadsMemory;
    CommittedHitGroupOffset = 215, "rayQuery_StateScalar", ReadsMemory;
    // Arithmetic.
    FAbs = 6, "unary", None;
    Saturate = 7, "unary", None;
    IsNan = 8, "isSpecialFloat", None;
    IsInf = 9, "isSpecialFloat", None;
    Cos = 12, "unary", None;
    Sin = 13, "unary", None;
    Tan = 14, "unary", None;
    Acos = 15, "unary", None;
    Asin = 16, "unary", None;
    Atan = 17, "unary", None;
    Cosh = 18, "unary", None;
    Sinh = 19, "unary", None;
    Tanh = 20, "unary", None;
    Exp2 = 21, "unary", None;
    Frac = 22, "unary", None;
    Log2 = 23, "unary", None;
    Sqrt = 24, "unary", None;
    Rsqrt = 25, "unary", None;
    RoundEven = 26, "unary", None;
    Floor = 27, "unary", None;
    Ceil = 28, "unary", None;
    Trunc = 29, "unary", None;
    ReverseBits = 30, "unary", None;
    CountBits = 31, "unaryBits", None;
    FirstBitLow = 32, "unaryBits", None;
    FirstBitFromTop = 33, "unaryBits", None;
    FMax = 35, "binary", None;
    FMin = 36, "binary", None;
    IMax = 37, "binary", None;
    IMin = 38, "binary", None;
    UMax = 39, "binary", None;
    UMin = 40, "binary", None;
    FMad = 46, "tertiary", None;
    Fma = 47, "tertiary", None;
    IMad = 48, "tertiary", None;
    UMad = 49, "tertiary", None;
    DerivCoarseX = 83, "unary", None;
    DerivCoarseY = 84, "unary", None;
    DerivFineX = 85, "unary", None;
    DerivFineY = 86, "unary", None;
    MakeDouble = 101, "makeDouble", None;
    SplitDouble = 102, "splitDouble", None;
    FloatToHalf = 130, "legacyF32ToF16", None;
    HalfToFloat = 131, "legacyF16ToF32", None;
    Dot4AddI8Packed = 163, "dot4AddPacked", None;
    Dot4AddU8Packed = 164, "dot4AddPacked", None;
    // Resources.
    CreateHandle = 57, "createHandle", ReadsMemory;
    CreateHandleForLib = 160, "createHandleForLib", ReadsMemory;
    AnnotateHandle = 216, "annotateHandle", None;
    CreateHandleFromBinding = 217, "createHandleFromBinding", None;
    CreateHandleFromHeap = 218, "createHandleFromHeap", None;
    CBufferLoadLegacy = 59, "cbufferLoadLegacy", ReadsMemory;
    Sample = 60, "sample", ReadsMemory;
    SampleBias = 61, "sampleBias", ReadsMemory;
    SampleLevel = 62, "sampleLevel", ReadsMemory;
    SampleGrad = 63, "sampleGrad", ReadsMemory;
    SampleCmp = 64, "sampleCmp", ReadsMemory;
    SampleCmpLevelZero = 65, "sampleCmpLevelZero", ReadsMemory;
    SampleCmpLevel = 224, "sampleCmpLevel", ReadsMemory;
    SampleCmpGrad = 254, "sampleCmpGrad", ReadsMemory;
    SampleCmpBias = 255, "sampleCmpBias", ReadsMemory;
    CheckAccessFullyMapped = 71, "checkAccessFullyMapped", ReadsMemory;
    TextureGatherRaw = 223, "textureGatherRaw", ReadsMemory;
    TextureStoreSample = 225, "textureStoreSample", Any;
    SamplePosition = 75, "texture2DMSGetSamplePosition", ReadsMemory;
    TargetSamplePosition = 76, "renderTargetGetSamplePosition", ReadsMemory;
    TargetSampleCount = 77, "renderTargetGetSampleCount", ReadsMemory;
    TextureLoad = 66, "textureLoad", ReadsMemory;
    TextureStore = 67, "textureStore", Any;
    BufferLoad = 68, "bufferLoad", ReadsMemory;
    BufferStore = 69, "bufferStore", Any;
    BufferUpdateCounter = 70, "bufferUpdateCounter", Any;
    GetDimensions = 72, "getDimensions", ReadsMemory;
    TextureGather = 73, "textureGather", ReadsMemory;
    TextureGatherCmp = 74, "textureGatherCmp", ReadsMemory;
    AtomicBinOp = 78, "atomicBinOp", Any;
    AtomicCompareExchange = 79, "atomicCompareExchange", Any;
    Barrier = 80, "barrier", NoDuplicate;
    CalculateLod = 81, "calculateLOD", ReadsMemory;
    RawBufferLoad = 139, "rawBufferLoad", ReadsMemory;
    RawBufferStore = 140, "rawBufferStore", Any;
    // Waves.
    WaveIsFirstLane = 110, "waveIsFirstLane", Any;
    WaveGetLaneIndex = 111, "waveGetLaneIndex", ReadsMemory;
    WaveGetLaneCount = 112, "waveGetLaneCount", None;
    WaveAnyTrue = 113, "waveAnyTrue", Any;
    WaveAllTrue = 114, "waveAllTrue", Any;
    WaveActiveAllEqual = 115, "waveActiveAllEqual", Any;
    WaveActiveBallot = 116, "waveActiveBallot", Any;
    WaveReadLaneAt = 117, "waveReadLaneAt", Any;
    WaveReadLaneFirst = 118, "waveReadLaneFirst", Any;
    WaveActiveOp = 119, "waveActiveOp", Any;
    WaveActiveBit = 120, "waveActiveBit", Any;
    WavePrefixOp = 121, "wavePrefixOp", Any;
    QuadReadLaneAt = 122, "quadReadLaneAt", Any;
    QuadOp = 123, "quadOp", Any;
    WaveAllBitCount = 135, "waveAllOp", Any;
    WavePrefixBitCount = 136, "wavePrefixOp", Any;
    WaveMatch = 165, "waveMatch", Any;
    WaveMultiPrefixOp = 166, "waveMultiPrefixOp", Any;
}

impl DxOp {
    /// The first Shader Model 6.`x` whose drivers can take it from a library.
    pub fn least_model(self, validator: u32) -> u32 {
        match self as u32 {
            137 | 138 => 1,
            141..=159 | 161 => 3,
            162..=164 => 4,
            165..=215 => 5,
            // Later validators know that drivers translate annotated handles for any model.
            216 | 217 if validator == 6 => 6,
            218..=221 => 6,
            222..=225 => 7,
            226.. => 8,
            _ => 0,
        }
    }

    pub fn is_wave(self) -> bool {
        self.class().starts_with("wave") || self.class().starts_with("quad")
    }
}
