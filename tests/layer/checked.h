// clsan as a loader layer on the fake driver, seen only through its table and its log.
#pragma once

#include <functional>

#include "tests/layer/rig.h"

// Runs a correct program on each of many drivers, without clsan and with it, and expects no error and no warning.
void expect_clean(const std::function<void(Rig&)>& program, bool early_writes = false);

// Runs the right program in the same way, and then the wrong one, which must give only this "severity: rule". clsan
// reports a pair of lines once, so the wrong one runs on one driver.
void expect_only_when_wrong(const std::string& finding, const std::function<void(Rig&, bool wrong)>& program);
