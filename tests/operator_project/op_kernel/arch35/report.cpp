#define MARK 100
#include "../report.cpp"
