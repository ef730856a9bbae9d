//! The table of forms: all that compilers of OpenCL C treat differently, and what the plain device does about each.

use super::Treatment;

macro_rules! forms {
    ($($form:ident $name:literal $class:ident $plain:ident $what:literal $instead:literal;)*) => {
        /// Something that a program may say, and that not every compiler takes in silence.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Form {
            $($form),*
        }

        impl Form {
            pub const ALL: &[Form] = &[$(Form::$form),*];
        }

        static ROWS: &[Row] = &[$(Row { name: $name, class: Class::$class, what: $what, instead: $instead }),*];

        pub const PLAIN_TREATMENTS: [Treatment; Form::ALL.len()] = [$(Treatment::$plain),*];
    };
}

/// What the standard says about a form.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// It does not have it, so to take it is a leniency.
    Beyond,
    /// It allows it, and some compiler refuses it all the same.
    Standard,
    /// It allows it, and it is most likely a mistake.
    Doubtful,
}

struct Row {
    name: &'static str,
    class: Class,
    what: &'static str,
    instead: &'static str,
}

impl Form {
    pub fn named(name: &str) -> Option<Form> {
        Form::ALL.iter().copied().find(|form| form.name().eq_ignore_ascii_case(name))
    }

    /// What a profile calls it. Where clang has a `-W` option for it, this is that option's name.
    pub fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    pub fn is_leniency(self) -> bool {
        ROWS[self as usize].class == Class::Beyond
    }

    /// What it is, and the portable way to say the same.
    pub fn description(self) -> String {
        let Row { name, what, instead, .. } = ROWS[self as usize];
        format!("{what}: {instead} [{name}]")
    }
}

forms! {
    // The preprocessor
    VariadicMacro "variadic-macro" Beyond Accept
        "a variadic macro before OpenCL C 3.0" "give it a fixed number of parameters";
    NamedVariadic "named-variadic-macro" Beyond Accept
        "a macro parameter such as 'rest...'" "give the macro a fixed number of parameters";
    OptionalTokens "va-opt" Beyond Accept "'__VA_OPT__'" "write a second macro";
    Elifdef "elifdef" Beyond Accept "'#elifdef' or '#elifndef'" "write '#elif defined'";
    UnusualDirective "unusual-directive" Beyond Accept
        "'#warning', '#ident' or '#pragma once'" "use '#error', a comment or '#ifndef'";
    ExtraTokens "extra-tokens" Beyond Accept "text after a complete directive" "make it a comment";
    CompilerMacro "compiler-macro" Beyond Accept
        "a macro that only some compilers predefine" "use the standard's macros, or give it with -D";
    RedefinedMacro "builtin-macro-redefined" Beyond Accept
        "a new definition of a predefined macro" "put '#ifndef' around it";
    ForeignPragma "foreign-pragma" Beyond Accept
        "a pragma such as 'pack' or 'push_macro', which some compilers ignore"
        "use the attribute 'packed', or '#undef'";
    MisplacedPragma "misplaced-pragma" Beyond Accept
        "a pragma where it cannot apply" "put 'unroll' directly before a loop, and FP_CONTRACT first in its block";
    UnrollCount "unroll-count" Beyond Accept "an unroll count that is not a positive constant" "give one, or none";

    // Words and literals
    ReservedWord "reserved-word" Beyond Accept "a reserved word as a name" "choose another name";
    FutureWord "future-word" Standard Accept "'pipe', 'typeof' or 'asm' as a name" "choose another name";
    BareKeyword "bare-keyword" Beyond Accept
        "'typeof' or 'asm' without underscores" "name the type, or leave the statement out";
    C11Keyword "c11-keyword" Beyond Accept "a keyword of C11" "use the forms of C99";
    GnuSpelling "gnu-spelling" Beyond Accept
        "a spelling such as '__inline__', '__restrict' or '__extension__'" "use the plain keyword, or none";
    Typeof "typeof" Beyond Accept "'__typeof__' or '__auto_type'" "name the type";
    BinaryLiteral "binary-literal" Beyond Accept "a binary literal" "write it in hexadecimal";
    LongLongLiteral "long-long-literal" Beyond Accept "a literal of 128 bits" "end it in L or UL";

    // Types
    LongLong "long-long" Beyond Accept "the reserved type 'long long'" "use 'long' or 'ulong'";
    Int128 "int128" Beyond Accept "the type '__int128'" "use two of 'ulong', and mul_hi";
    NarrowedLongLong "narrowed-long-long" Beyond Accept
        "an integer of 128 bits in place of one of 64" "use 'long' or 'ulong', and the suffixes L and UL";
    LongDouble "long-double" Beyond Warn "the reserved type 'long double'" "use 'double'";
    HalfWithoutPragma "half-without-pragma" Beyond Accept
        "a value of 'half' without its pragma" "add '#pragma OPENCL EXTENSION cl_khr_fp16 : enable'";
    UnlistedHalf "unlisted-half" Beyond Refuse
        "arithmetic in 'half' on a device without cl_khr_fp16" "use vload_half and vstore_half";
    DoubleWithoutPragma "double-without-pragma" Beyond Accept
        "'double' without its pragma before OpenCL C 1.2" "add '#pragma OPENCL EXTENSION cl_khr_fp64 : enable'";
    RepeatedTypedef "typedef-redefinition" Beyond Accept "a repeated 'typedef'" "keep only the first";
    RepeatedBuiltinType "repeated-builtin-type" Beyond Accept
        "a 'typedef' of a type that the language has" "leave it out";
    RedefinedBuiltinType "redefined-builtin-type" Beyond Accept
        "a new meaning for the name of a builtin type" "choose another name";
    AnonymousMember "anonymous-member" Beyond Accept "an anonymous struct or union" "give the member a name";
    EmptyType "empty-type" Beyond Accept "a struct or an array with nothing in it" "give it one member or element";
    FlexibleArray "flexible-array" Beyond Accept "a flexible array member" "give it a length, or pass a pointer";
    WideEnumerator "wide-enumerator" Beyond Accept "an enumerator beyond 'int'" "use a macro or a constant";
    FixedEnum "fixed-enum" Beyond Accept "an enumeration with a type of its own" "use a 'typedef' of that type";
    EmptyEnum "empty-enum" Beyond Accept "an enumeration without enumerators" "give it one";
    ForwardEnum "forward-enum" Beyond Accept "an enumeration that is named before its definition" "define it first";
    BorrowedSpace "typeof-without-space" Beyond Accept
        "'__typeof__' of an object in another address space" "name the type";
    ForeignAttribute "foreign-attribute" Beyond Accept
        "an attribute that OpenCL C does not have" "leave it out, or put it under '#if'";
    MisplacedAttribute "misplaced-attribute" Beyond Warn
        "the attribute of a kernel on another function" "move it to the kernel";

    // Declarations
    ImplicitInt "implicit-int" Beyond Warn "a declaration without a type" "write 'int'";
    MissingSemicolon "missing-semicolon" Beyond Warn "a last member without its ';'" "add it";
    OldStyleDefinition "old-style-definition" Beyond Accept
        "an old-style definition" "put the types between the parentheses";
    UnnamedParameter "unnamed-parameter" Beyond Accept "a parameter without a name in a definition" "give it one";
    InlineDefinition "inline-definition" Beyond Accept
        "a function that is 'inline' but not 'static'" "write 'static inline'";
    LateStatic "late-static" Beyond Accept
        "'static' after a declaration without it" "write it on the first declaration too";
    MisplacedRestrict "misplaced-restrict" Beyond Accept "'restrict' on what is no pointer" "put it after the '*'";
    ImplicitConstant "implicit-constant" Beyond Accept
        "'const' in place of 'constant' before OpenCL C 2.0" "write 'constant'";
    StaticInFunction "static-in-function" Beyond Accept
        "a 'static' variable in a function before OpenCL C 2.0" "move it to program scope, as 'constant'";
    InnerConstant "inner-constant" Beyond Accept
        "a 'constant' variable outside the outermost block of a kernel" "move it there, or to program scope";
    VariableSampler "variable-sampler" Beyond Accept
        "a sampler at program scope that is not 'const'" "write 'const sampler_t'";
    ComputedSampler "computed-sampler" Beyond Accept
        "a sampler variable whose value is no constant" "pass the sampler as an argument";
    QualifiedImage "qualified-image" Beyond Accept
        "an address space on an image or a sampler parameter" "leave it out";
    PrivateResult "private-result" Beyond Accept "'private' on the result of a function" "leave it out";
    SizeArgument "size-argument" Beyond Accept
        "a kernel argument that is or holds 'size_t', its kin, 'bool' or 'half'"
        "use a type of fixed size, such as 'ulong' or 'uchar'";
    PointerInArgument "pointer-in-argument" Beyond Accept
        "a pointer inside a struct that a kernel takes" "pass the pointer as an argument of its own";
    EarlyIndirectArgument "early-indirect-argument" Beyond Accept
        "a kernel argument that points to a pointer before OpenCL C 2.0" "pass offsets, or a pointer to a struct";
    IndirectArgument "indirect-argument" Standard Accept
        "a kernel argument that points to a pointer" "pass offsets, or a pointer to a struct";
    BuiltinRedefinition "builtin-redefinition" Beyond Accept
        "a declaration that repeats or hides a builtin" "leave it out, or choose another name";
    BuiltinOverload "builtin-overload" Beyond Accept
        "a call of a builtin beside the program's own function of that name" "give that function another name";
    BuiltinAsVariable "builtin-as-variable" Beyond Accept
        "a variable at program scope with a builtin's name" "choose another name";

    // Initialisers and constants
    ShortInitializer "short-initializer" Beyond Accept
        "braces with too few values for a vector or a scalar" "give all of them, or write '(int4)(0)'";
    EmptyInitializer "empty-initializer" Beyond Accept "an initialiser with nothing in its braces" "write '{ 0 }'";
    ExcessInitializer "excess-initializers" Beyond Warn "an initialiser with too many values" "leave out the rest";
    OldDesignator "gnu-designator" Beyond Accept "a designator such as 'x: 1'" "write '.x = 1'";
    Range "range" Beyond Accept "a range such as '1 ... 3'" "list each value";
    ConstVariable "const-in-constant" Beyond Accept
        "a variable in a constant expression" "use a macro or an enumerator";
    ConstElement "element-in-constant" Beyond Accept
        "an element or a member in a constant expression" "use a macro for its value";
    ReinterpretedConstant "reinterpreted-constant" Beyond Accept
        "'as_type' in a constant expression" "write the value as a literal";
    ComputedInitializer "computed-initializer" Standard Accept
        "vector arithmetic, a real variable, INFINITY or NAN in the initialiser of a lasting variable"
        "write the value as a literal";

    // Expressions and statements
    OutrankingScalar "outranking-scalar" Beyond Accept
        "a scalar of a higher rank than the vector's elements" "give it their type, as in '0.5f' or '(uchar)1'";
    UnequalSelection "unequal-selection" Beyond Accept
        "a vector condition whose elements differ in size from those that it chooses"
        "convert the condition or the operands";
    RealCondition "real-condition" Beyond Accept "a floating-point condition of '?:'" "compare it with 0";
    RealIncrement "real-increment" Beyond Accept "'++' or '--' of a floating-point number" "write '+= 1'";
    RealVectorIncrement "real-vector-increment" Beyond Accept "'++' or '--' of a floating-point vector" "write '+= 1'";
    VectorSubscript "vector-subscript" Beyond Accept "an index into a vector" "use '.s0' and its kin, or an array";
    ColourComponent "colour-component" Beyond Accept "'.rgba' before OpenCL C 3.0" "write '.xyzw'";
    LateVectorCast "late-vector-cast" Beyond Accept
        "a cast such as '(float4)(p)[1]', which reads as a vector literal" "put the whole operand in parentheses";
    UnionCast "union-cast" Beyond Accept "a cast to a union" "write '(union u){ .member = value }'";
    PointerReinterpretation "pointer-reinterpretation" Beyond Accept "'as_type' of a pointer" "cast it to 'uintptr_t'";
    PromotedReinterpretation "promoted-reinterpretation" Beyond Warn
        "'as_type' of an integer that is smaller than the type" "cast it to 'int' first";
    IntConversion "int-conversion" Beyond Warn
        "a conversion between a pointer and an integer without a cast" "add the cast";
    IncompatiblePointer "incompatible-pointer-types" Beyond Warn
        "a conversion to a pointer of another type without a cast" "add the cast";
    DisjointPointers "disjoint-pointers" Beyond Accept
        "an operation on pointers to different address spaces" "cast both to generic pointers";
    VoidArithmetic "void-arithmetic" Beyond Accept
        "arithmetic on a pointer to 'void'" "cast it to a pointer to 'char'";
    SizeOfVoid "size-of-void" Beyond Accept "the size of 'void'" "write 1";
    ConstMember "const-member-assignment" Beyond Accept
        "an assignment to a struct that has a 'const' member" "leave out the 'const'";
    AssignmentInChoice "assignment-in-choice" Beyond Accept
        "an assignment as the last operand of '?:'" "put it in parentheses";
    GroupedCallee "grouped-callee" Beyond Accept
        "parentheses around the name of a function in a call" "leave them out";
    OmittedOperand "omitted-operand" Beyond Accept "'a ?: b'" "write 'a ? a : b'";
    StatementExpression "statement-expression" Beyond Accept "a statement expression" "use a function";
    MisplacedDeclaration "misplaced-declaration" Beyond Accept
        "a declaration in place of a statement, or a label without one" "add ';' after the label, or braces";
    EmptyAssembly "empty-assembly" Beyond Accept "inline assembly without instructions" "use 'volatile' or mem_fence";

    // Builtins
    CompilerBuiltin "compiler-builtin" Beyond Accept "a builtin of another compiler" "use OpenCL C's own function";
    LongAtomic "long-atomic" Beyond Accept
        "'atomic_' for 64 bits, or 'atom_' for 'float'" "use 'atom_' for 64 bits and 'atomic_' for 'float'";
    GenericAtomic "generic-atomic" Beyond Accept
        "an atomic function of OpenCL C 1.x on a generic pointer" "declare the pointer 'global' or 'local'";
    BuiltinPointer "builtin-pointer" Beyond Accept "a pointer to another type than the builtin takes" "add a cast";
    AmbiguousPointer "ambiguous-pointer" Beyond Accept
        "a pointer to another type, which fits several overloads of a builtin" "add a cast";
    InexactNative "inexact-native" Standard Accept
        "a 'native_' or 'half_' function of integers, or of mixed types" "cast the arguments to 'float'";
    NativeDoubles "native-doubles" Beyond Accept
        "a 'native_' or 'half_' function of a vector of 'double'" "call the exact function";
    ComputedFormat "computed-format" Beyond Accept
        "a format of printf that is not a literal" "write the literal in the call";
    EarlyEnumerator "early-memory-order" Beyond Accept
        "a memory order or scope before OpenCL C 2.0" "build with -cl-std=CL3.0";
    EarlySubGroups "early-sub-groups" Beyond Accept
        "a function of sub-groups in OpenCL C 1.x" "build with -cl-std=CL3.0";
    ImpliedSubGroups "implied-sub-groups" Beyond Accept
        "a basic function of sub-groups without -cl-std" "build with -cl-std=CL3.0";
    ScalarConversion "scalar-conversion" Beyond Accept
        "a scalar for a 'convert_' function of vectors" "convert the scalar, or make it a vector first";

    // Versions and the host's calls
    LaterVersion "later-version" Beyond Warn
        "a feature of OpenCL C 2.0 or later without -cl-std" "build with -cl-std=CL3.0";
    LaterThan11 "later-than-1.1" Beyond Accept
        "'static', 'extern', printf, popcount or logic on real numbers before OpenCL C 1.2" "build with -cl-std=CL1.2";
    ForeignOption "foreign-option" Beyond Warn
        "an option that only tunes another compiler" "give it only to that compiler";
    SingleQuotes "single-quotes" Beyond Accept "a value in single quotes among the options" "use double quotes";
    EscapedBlank "escaped-blank" Beyond Accept "a backslash before a blank among the options" "use double quotes";
    CharacterOption "character-option" Standard Accept
        "an option such as -DC='a', whose quotes stay" "give the character's number";
    CompileOptionAtLink "compile-option-at-link" Beyond Accept
        "an option of the compiler that is given to the linker" "give it only to clCompileProgram";
    ArgumentInfo "argument-info" Beyond Accept
        "a query about arguments without -cl-kernel-arg-info" "build with that option";

    // Likely mistakes
    Format "format" Doubtful Warn "arguments of printf that do not fit its format" "make them agree";
    MissingReturn "return-type" Doubtful Warn "a function that can end without a value" "add a 'return'";
    ArrayBounds "array-bounds" Doubtful Warn "a constant index outside its array" "correct the index or the length";
    ConstantConversion "constant-conversion" Doubtful Warn
        "a constant that changes when it is narrowed" "add a cast, or widen the type";
    CommaOperand "unused-value" Doubtful Warn
        "a value that a comma throws away" "a vector is written '(float2)(a, b)'";
    AssignmentAsCondition "parentheses" Doubtful Warn
        "an assignment as a condition" "write '==' to compare, or put it in parentheses";
    Unsequenced "unsequenced" Doubtful Warn
        "a change of a variable that is not ordered with another use" "make it a statement of its own";
    UnusedResult "unused-result" Doubtful Accept "a statement without an effect" "leave it out, or cast it to 'void'";
    Precedence "precedence" Doubtful Accept "an operator that binds less tightly than it seems to" "add parentheses";
    AndWithinOr "logical-op-parentheses" Doubtful Accept "'&&' inside '||'" "add parentheses";
    DanglingElse "dangling-else" Doubtful Accept
        "an 'else' that could belong to either of two 'if' statements" "add braces";
    EmptyBody "empty-body" Doubtful Accept "an 'if' whose body is a lone ';'" "remove the ';'";
    DivisionByZero "division-by-zero" Doubtful Accept "an integer division by the constant 0" "correct the divisor";
    Multicharacter "multichar" Doubtful Accept "a constant of several characters" "write its number";
}
