#pragma once

// Both units emit it, the linker keeps the first one's copy, and the debug information of both claims that.
inline int bias() { return 3; }

int scaled(int value);
