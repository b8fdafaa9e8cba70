extern "C" unsigned call_from_plugin(unsigned (*function)()) { return function(); }
