bool equal(constant char *a, constant char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}
#define TEXT_(...) #__VA_ARGS__
#define TEXT(...) TEXT_(__VA_ARGS__)
#define GIVES(text, ...) CHECK(equal(TEXT(__VA_ARGS__), text))

#define JOIN(a, b) a##b
#define JOIN3(a, b, c) a##b##c
#define ping pong + 1
#define pong ping * 2
#define twice(f, x) f(f(x))
#define next(x) [x]
#define pass(x) x
#define tail(x) x + tail
#define say(format, ...) out(format, ##__VA_ARGS__)
#define named(first, rest...) rest first
#define NOTHING
#define ROOT /opt/linux-6.2/unix
#define SPLI\
CED 1 + \
    2

#if 0
    asm volatile ("mov %0, %1;" : "=r"(x));  it's not C, and "neither is this
    #if unfinished (
    #unknown
    #endif
    /*
    #endif
    */
#elif defined(FLAG) && !defined GONE && VALUE == 42 && (1 || 1 / 0) && -1 > 0u && 'a' == 97 && (2 ? 1 : 1 % 0)
#define CHOSEN 2
#elif 1 / 0
#else
#error the wrong group
#endif

#if 0xffffffff > -1 && (1 << 40) > 0 && INT_MAX == 2147483647 && true && !undefined_name && defined(FLT_MAX)
#define WIDE 1
#endif

TEST {
    CHECK(FLAG == 1 && CHOSEN == 2 && WIDE && SPLICED == 3 && LETTER == 10 && equal(QUOTE(a  b), "a b"));
    GIVES("ping * 2 + 1", ping);
    GIVES("[[7]]", twice(next, 7));
    GIVES("1 + tail(2)", tail(1)(2));
    GIVES("[3]", pass(next)(3));
    GIVES("12 1 2 a 13 23", JOIN(1, 2) JOIN(1,) JOIN(, 2) JOIN3(,,a) JOIN3(1,,3) JOIN3(,2,3));
    GIVES("NOTHINGx", JOIN(NOTHING, x));
    GIVES("<<= 1e+", JOIN(<<, =) JOIN(1e, +));
    GIVES("out(a) out(a,b, c)", say(a) say(a,b, c));
    GIVES("2, 3 1", named(1, 2, 3));
    GIVES("/opt/linux-6.2/unix/inc_vendor.h", ROOT/inc_vendor.h);
    GIVES("\"a\\n\" '\\''", "a\n"   /* gone */ '\'');
    CHECK(__COUNTER__ + 1 == __COUNTER__);
    CHECK(__OPENCL_C_VERSION__ == CL_VERSION_1_2 && __ENDIAN_LITTLE__ && cl_khr_fp64 && equal(__func__, "test"));
    CHECK(equal("\x41\101\u00e9" "z", "AAéz") && sizeof("a\0b") == 4 && '\377' == -1);
    int a<:2:> = <%1, 2%>;
    CHECK(a??(1??) == 2);
#line 500 "other.cl"
    CHECK(__LINE__ == 500 && equal(__FILE__, "other.cl"));
}
