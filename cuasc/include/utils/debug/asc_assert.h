#pragma once
#include "cuasc/debug.h"
