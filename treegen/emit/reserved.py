"""Words that a user's name must not become."""

_C = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype
default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline
int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public
register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast
struct switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union
unsigned using virtual void volatile wchar_t while xor xor_eq
int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t size_t
"""
_RUST = """
abstract as async await become box crate dyn final fn gen impl in let loop macro match mod move mut override
priv pub ref self super trait type unsafe unsized use where yield
"""
# Lower-case macros of the C library, of compilers and of Arduino cores.
_MACROS = """
abs assert bit cli complex constrain degrees errno far i386 imaginary interface interrupts isinf isnan linux
major map math_errhandling max min minor near noreturn offsetof radians round sei small sq stderr stdin
stdout sun unix word
"""
WORDS = frozenset((_C + _RUST + _MACROS).split())

_TYPES = """
Class Features Prepared Sum Sums Text
Self Option Some None Result Ok Err Default Clone Copy Debug Eq Hash PartialEq
Serial Serial0 Serial1 Serial2 Serial3 SerialUSB String Stream Print Wire
"""
TYPES = frozenset(_TYPES.split())
"""Types that the generated code, Rust's prelude or an Arduino core defines."""

_MODULES = "core std alloc main setup time index log exp sin cos tan pow signal random tone delay"
MODULES = frozenset(_MODULES.split())
"""Global names that a model's namespace or module would collide with."""

_HEADERS = """
arduino binary client complex ctype eeprom features fenv inttypes limits locale malloc math memory pgmspace
print server setjmp spi stdarg stdbool stddef stdint stdio stdlib stream string strings time unistd variant
wchar wire wiring
"""
HEADERS = frozenset(_HEADERS.split())
"""A project's folders are searched before the system's, and file systems may ignore case."""
