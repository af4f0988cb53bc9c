// The ACL host runtime. host/client/ implements it.
#pragma once
#include "acl/acl_base.h"
#include "acl/acl_rt.h"

extern "C" {

aclError aclInit(const char* configPath);
aclError aclFinalize();
aclError aclrtGetVersion(int32_t* major, int32_t* minor, int32_t* patch);
const char* aclGetRecentErrMsg();

}
