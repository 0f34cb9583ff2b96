// GCC 13 expects these in libstdc++, and older systems lack them. The wheel's shims have
// their own, and so load wherever PyTorch does.
#include <new>
#include <sstream>
#include <string>

#if _GLIBCXX_USE_CXX11_ABI && _GLIBCXX_RELEASE >= 13
template void std::string::_M_replace_cold(char *, size_t, const char *, size_t, size_t);
// PyTorch's inline checks build their messages with these.
template std::basic_ostringstream<char>::basic_ostringstream();
template std::string std::stringbuf::str() const &;
#endif

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl58-cpp)
namespace std {

void __throw_bad_array_new_length() {
    throw bad_array_new_length();
}

void ios_base_library_init() {}

} // namespace std
// NOLINTEND(bugprone-reserved-identifier,cert-dcl58-cpp)
