// What a tiling function reads, and where it leaves its results.
#pragma once
#include "cuasc/operator/platform.h"
#include "exe_graph/runtime/extended_kernel_context.h"
#include "exe_graph/runtime/tiling_data.h"

namespace gert {

class TilingParseContext : public ExtendedKernelContext {
public:
    TilingParseContext(const cuasc::OperatorCall& call, void* info) : ExtendedKernelContext(call), info_(info) {}
    fe::PlatFormInfos* GetPlatformInfo() const { return cuasc::platform(); }
    template <typename T>
    T* GetCompiledInfo() const { return static_cast<T*>(info_); }

private:
    void* info_;
};

class TilingContext : public ExtendedKernelContext {
public:
    TilingContext(const cuasc::OperatorCall& call, const void* info, size_t capacity)
        : ExtendedKernelContext(call), info_(info), data_(capacity)
    {}
    fe::PlatFormInfos* GetPlatformInfo() const { return cuasc::platform(); }
    const void* GetCompileInfo() const { return info_; }
    template <typename T>
    const T* GetCompileInfo() const { return static_cast<const T*>(info_); }
    const StorageShape* GetInputShape(size_t index) const { return ShapeOf(GetInputTensor(index)); }
    const StorageShape* GetOutputShape(size_t index) const { return ShapeOf(OutputTensor(index)); }
    CUASC_INPUT_FORMS(Shape)

    ge::graphStatus SetBlockDim(uint32_t blocks) { return Set(blocks_, blocks); }
    ge::graphStatus SetTilingKey(uint64_t key) { return Set(key_, key); }
    ge::graphStatus SetLocalMemorySize(uint32_t bytes) { return Set(local_bytes_, bytes); }
    ge::graphStatus SetScheduleMode(uint32_t mode) { return Set(schedule_mode_, mode); }
    ge::graphStatus SetTilingCond(int32_t condition) { return Set(condition_, condition); }
    ge::graphStatus SetNeedAtomic(bool needed) { return Set(needs_atomic_, needed); }
    uint32_t GetBlockDim() const { return blocks_; }
    uint64_t GetTilingKey() const { return key_; }
    uint32_t GetLocalMemorySize() const { return local_bytes_; }
    uint32_t GetScheduleMode() const { return schedule_mode_; }
    int32_t GetTilingCond() const { return condition_; }
    bool NeedAtomic() const { return needs_atomic_; }

    TilingData* GetRawTilingData() { return &data_; }
    template <typename T>
    T* GetTilingData()
    {
        if (sizeof(T) > data_.GetCapacity()) return nullptr;
        data_.SetDataSize(sizeof(T));
        return static_cast<T*>(data_.GetData());
    }
    size_t* GetWorkspaceSizes(size_t count)
    {
        if (count > kMaxWorkspaces) return nullptr;
        workspace_count_ = count;
        return workspace_sizes_;
    }
    size_t GetWorkspaceNum() const { return workspace_count_; }

private:
    static constexpr size_t kMaxWorkspaces = 16;
    static const StorageShape* ShapeOf(const Tensor* tensor) { return tensor ? &tensor->GetShape() : nullptr; }
    template <typename T>
    static ge::graphStatus Set(T& member, T value)
    {
        member = value;
        return ge::GRAPH_SUCCESS;
    }

    const void* info_;
    TilingData data_;
    uint64_t key_ = 0;
    uint32_t blocks_ = 0, local_bytes_ = 0, schedule_mode_ = 0;
    int32_t condition_ = 0;
    bool needs_atomic_ = false;
    size_t workspace_count_ = 0, workspace_sizes_[kMaxWorkspaces] = {};
};

}  // namespace gert
