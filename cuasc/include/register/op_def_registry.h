// Registers an operator's definition under the name of its class.
#pragma once
#include "register/op_def.h"

namespace cuasc {

// By operator type. A definition is made only when it is asked for.
inline std::map<std::string, ops::OpDef (*)()>& operator_definitions()
{
    static std::map<std::string, ops::OpDef (*)()> definitions;
    return definitions;
}

template <typename... CompileInfo>
bool add_operator(const char* type, ops::OpDef (*make)())
{
    (operator_functions()[type].use_compile_info<CompileInfo>(), ...);
    return operator_definitions().emplace(type, make).second;
}

}  // namespace cuasc

// Older projects name the type that their TilingParse function fills as well.
#define OP_ADD(Class, ...)                          \
    static const bool cuasc_definition_of_##Class = \
        ::cuasc::add_operator<__VA_ARGS__>(#Class, []() -> ::ops::OpDef { return Class(#Class); });
