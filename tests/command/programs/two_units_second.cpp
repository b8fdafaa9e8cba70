#include "two_units.h"

int scaled(int value) { return value * bias(); }
