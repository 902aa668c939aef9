cmake_minimum_required(VERSION 3.18)
project(itttrace LANGUAGES NONE)

option(ITTTRACE_COLLECTOR "Build the ITT collector" ON)
option(ITTTRACE_WERROR "Treat warnings as errors" ON)

include(CheckLanguage)
if(ITTTRACE_COLLECTOR AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    check_language(C)
endif()
if(NOT ITTTRACE_COLLECTOR OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_C_COMPILER)
    message(WARNING "Installing without the built-in collector, which needs Linux and a C compiler")
    return()
endif()

enable_language(C)
find_package(Threads REQUIRED)
add_library(itttrace SHARED bind.c events.c file.c labels.c os_linux.c tasks.c thread.c values.c watch.c)
set_target_properties(itttrace PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
target_compile_options(itttrace PRIVATE -Wall -Wextra -Wshadow $<$<BOOL:${ITTTRACE_WERROR}>:-Werror>)
# Handles and thread destructors outlive the client that loaded us, so dlclose must not unmap the code.
target_link_options(itttrace PRIVATE -Wl,-z,nodelete)
target_link_libraries(itttrace PRIVATE Threads::Threads)
install(TARGETS itttrace LIBRARY DESTINATION itttrace)
