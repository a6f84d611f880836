# A project that depends on an installed fmha, and on nothing else.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Werror)

find_package(fmha 0.1 REQUIRED)
fmha_tuned_header(tuned DATABASE "${DATABASE}" DEVICE "sample gpu")

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE tuned fmha::db)
