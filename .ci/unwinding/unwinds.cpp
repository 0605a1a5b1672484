extern "C" bool other_library_works();

int main() { return !other_library_works(); }
