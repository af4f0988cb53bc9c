#pragma once
#include "cuasc/hide_short_macros.h"
#include "cuasc/debug.h"

#include "cuasc/restore_short_macros.h"
