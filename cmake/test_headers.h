#include "product_headers.h"
// And what every test includes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
