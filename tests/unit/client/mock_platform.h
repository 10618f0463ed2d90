/* Clock, files and locks, as a mock driver's clients see them. */
#pragma once

#include "tests/unit/client/mock_driver.h"

struct rj_client_platform mock_platform(struct mock *mock);
