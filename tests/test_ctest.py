"""CTest, and GoogleTest through it."""

import json
from pathlib import Path

import pytest
from harness import TOOLS, cannot_run, installed


def configure(project, lines, languages="NONE"):
    start = f"cmake_minimum_required(VERSION 3.20)\nproject(shop {languages})\nenable_testing()\n"
    project.write({"CMakeLists.txt": start + lines})
    project.edit("cmake -S . -B build && cmake --build build -j2")
    project.command = "ctest --test-dir build"


def scripts(project, more="", **bodies):
    """Each test passes while its file holds `yes`, unless it is given a body."""
    lines = ""
    for name, body in bodies.items():
        body = body or f"grep -q yes {name}.txt"
        project.write({f"{name}.sh": f"RAN({name})\n{body}", f"{name}.txt": "yes"})
        lines += f"add_test(NAME {name} COMMAND sh {name}.sh WORKING_DIRECTORY {project.root})\n"
    configure(project, lines + more)


@pytest.fixture(params=["system", "newest"])
def built(request, project):
    """A project for each version of CMake."""
    if request.param == "newest":
        if not (TOOLS / "cmake" / "installed").exists():
            cannot_run("scripts/test installs the newest CMake only where micromamba is on PATH")
        project.add_to_path(installed("cmake"))
    return project


def test_a_shared_library_selects_its_users_unless_its_bytes_stay(traced):
    main = "#include <stdio.h>\nint add(int, int);\nint main(void) { RAN(%s); return %s; }"
    traced.write(
        {
            "add.c": "int add(int a, int b) { return a + b; }\n",
            "user.c": main % ("user", "add(2, 2) != 4"),
            "other.c": main % ("other", "0"),
        }
    )
    lines = """
        add_library(add SHARED add.c)
        foreach(name user other)
            add_executable(${name} ${name}.c)
            add_test(NAME ${name} COMMAND ${name})
        endforeach()
        target_link_libraries(user add)
    """
    configure(traced, lines, "C")
    traced.command = "sh -c 'cmake --build build && ctest --test-dir build -j2'"
    traced.expect("other user")
    traced.expect_no_start()
    traced.edit("echo '// The same bytes.' >> add.c")
    assert "ctest has nothing to run" in traced.expect("").err
    traced.edit("sed -i 's/+/-/' add.c")
    traced.expect("user", code=8)
    traced.expect("user", code=8)


def test_googletest_cases_are_tests_with_both_kinds_of_discovery(project):
    source = """
        #include <fstream>
        #include <gtest/gtest.h>
        TEST(Shop, A) { RAN(a); EXPECT_TRUE(std::ifstream("a.txt")); }
        TEST(Shop, B) { RAN(b); EXPECT_TRUE(std::ifstream("b.txt")); }
        TEST(Shop, Skips) { RAN(skips); GTEST_SKIP(); }
        TEST(Shop, DISABLED_Off) { RAN(off); }
    """
    project.write({"shop.cc": source, "a.txt": "", "b.txt": ""})
    lines = """
        find_package(GTest REQUIRED)
        include(GoogleTest)
        add_executable(shop shop.cc)
        target_link_libraries(shop GTest::gtest_main)
        gtest_discover_tests(shop WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} DISCOVERY_MODE ${MODE})
    """
    configure(project, "set(MODE PRE_TEST)" + lines, "CXX")
    project.expect("a b skips")
    project.expect_no_start()
    project.edit("echo more > a.txt")
    project.expect("a")
    configure(project, "set(MODE POST_BUILD)" + lines, "CXX")
    project.edit("rm b.txt")
    project.expect("b", code=8)


def test_outcomes_are_ctests_own(built):
    more = """
        set_tests_properties(fails PROPERTIES WILL_FAIL ON)
        set_tests_properties(says PROPERTIES PASS_REGULAR_EXPRESSION yes)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        set_tests_properties(slow PROPERTIES TIMEOUT 0.5)
    """
    slow = "grep -q yes slow.txt || exec sleep 9"
    scripts(built, more, fails="false", says="cat says.txt", skips="exit 77", slow=slow, plain="")
    built.record("fails plain says skips slow")
    built.edit("echo no | tee says.txt slow.txt && echo yes too > plain.txt")
    built.expect("plain says slow", code=8)
    built.expect("says slow", code=8)


def test_a_test_depends_on_its_own_definition_and_required_files(built):
    scripts(built, "set_tests_properties(b PROPERTIES REQUIRED_FILES needed)", a="", b="", c="")
    built.edit("touch needed")
    built.expect("a b c")
    built.edit(
        "echo 'set_tests_properties(a PROPERTIES WILL_FAIL ON)' >> build/CTestTestfile.cmake"
    )
    built.expect("a", code=8)
    built.edit("rm needed")
    assert "Unable to find required file" in built.expect("a", code=8).err


def test_the_users_filters_hold(built):
    scripts(built, "set_tests_properties(b d PROPERTIES LABELS even)", a="", b="", c="", d="")
    built.expect("b", "ctest --test-dir build -R b")
    built.expect("d", "ctest --test-dir build -L even -V")
    built.expect("c", "ctest --test-dir build -I 2,3 -Q")
    built.edit("echo yes too | tee a.txt d.txt")
    built.expect("d", "ctest --test-dir build -E a -j 2")
    built.edit("echo no > c.txt")
    built.expect("a c", "sh -c 'cd build && ctest --output-junit report.xml'", code=8)
    assert 'name="c"' in (built.root / "build" / "report.xml").read_text()
    built.expect("c", "ctest --test-dir build --rerun-failed", code=8)
    assert "Total Tests: 4" in built.expect("", "ctest --test-dir build -N").out


def test_a_fixture_runs_with_its_tests(built):
    more = """
        set_tests_properties(up PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(down PROPERTIES FIXTURES_CLEANUP f)
        set_tests_properties(user PROPERTIES FIXTURES_REQUIRED f)
    """
    scripts(built, more, up="", other="", user="", down="", last="")
    built.record("down last other up user")
    built.edit("echo yes too | tee user.txt last.txt")
    built.expect("last", "ctest --test-dir build -R 'last|other'")
    built.expect("down up user", "ctest --test-dir build -R 'user|last'")
    built.edit("echo no > up.txt")
    built.expect("down up", code=8)


def test_tests_with_one_command_are_told_apart_or_share_their_inputs(built):
    built.write({"it.sh": 'RAN(it)\ngrep -q yes "$FILE"'})
    built.write({"a.txt": "yes", "b.txt": "yes", "c.txt": "yes", "d.txt": "yes"})
    lines = """
        foreach(name a b c d)
            add_test(NAME ${name} COMMAND sh it.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
        endforeach()
        set_tests_properties(a PROPERTIES ENVIRONMENT FILE=a.txt)
        set_tests_properties(b PROPERTIES ENVIRONMENT FILE=b.txt)
        set_tests_properties(c PROPERTIES ENVIRONMENT_MODIFICATION FILE=set:c.txt)
        set_tests_properties(d PROPERTIES ENVIRONMENT_MODIFICATION FILE=set:d.txt)
    """
    configure(built, lines)
    built.record("it it it it")
    for name in "cd":
        built.edit(f"echo yes too > {name}.txt")
        assert "Test #1" not in built.expect("it it").out
    built.edit("echo no > b.txt")
    built.expect("it", code=8)


def test_a_test_that_passed_on_its_second_try_depends_on_both(built):
    body = "if test -e tried; then rm tried; grep -q yes a.txt; else touch tried; false; fi"
    scripts(built, a=body)
    built.command += " --repeat until-pass:2"
    built.expect("a a")
    built.edit("echo no > a.txt")
    built.expect("a a", code=8)


def test_a_test_that_was_never_reached_stays_due(built):
    scripts(built, a="", b="", c="")
    built.edit("echo no > b.txt")
    built.expect("a b", "ctest --test-dir build --stop-on-failure", code=8)
    built.edit("echo yes > b.txt")
    built.expect("b c")


def test_a_test_that_the_configuration_lacks_still_fails(built):
    scripts(built, a="")
    built.edit("echo 'add_test(absent NOT_AVAILABLE)' >> build/CTestTestfile.cmake")
    built.expect("a", code=8)
    assert "absent" in built.run().out


def test_a_preset_counts_for_every_test(built):
    def preset(answer):
        tests = {"name": "t", "configurePreset": "c", "environment": {"ANSWER": answer}}
        configured = {"name": "c", "binaryDir": "build"}
        presets = {"version": 3, "configurePresets": [configured], "testPresets": [tests]}
        built.write({"CMakePresets.json": json.dumps(presets)})

    scripts(built, a='test "$ANSWER" = yes', b="")
    built.command = "ctest --preset t"
    preset("yes")
    built.record("a b")
    built.edit("echo yes too > b.txt")
    built.expect("b")
    preset("no")
    built.expect("a b", code=8)


def test_a_test_sees_no_trace_of_pawmark(built):
    scripts(built, a='env | grep -v ^_= | sort > "$OUTSIDE/seen"; cat /proc/$$/maps')
    seen = Path(built.env["OUTSIDE"], "seen")
    for preload in ["", "LD_PRELOAD=libm.so.6"]:
        built.edit(f"{preload} {built.command}")
        plain = seen.read_text()
        assert "hook" not in built.shell(f"{preload} {built.line()} -V").out
        assert seen.read_text() == plain


def test_a_launcher_in_front_of_ctest_hands_the_hook_on(project):
    scripts(project, a="", b="")
    project.write({"bin/ctest": '#!/bin/sh\n/usr/bin/ctest "$@"'})
    project.edit("chmod +x bin/ctest")
    project.add_to_path(project.root / "bin")
    project.expect("a b")
    project.edit("echo yes too > a.txt")
    project.expect("a")
    project.edit("sed -i 's|^/usr|env -u LD_PRELOAD /usr|' bin/ctest")
    assert "does not load a library" in project.expect("a b").err


def test_cmakes_test_target_counts_as_one_test(project):
    scripts(project, a="", b="")
    project.command = "make -s -C build test"
    project.edit(project.command)
    assert "call ctest by its name" in project.expect("a b").err
    project.expect_no_start()
    project.edit("echo no > a.txt")
    project.expect("a b", code=2)
