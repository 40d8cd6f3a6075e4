cmake_minimum_required(VERSION 3.16)
project(posecnn_jenga)

option(INTERFACES_ONLY "Leave the Python packages and the programs to pip" OFF)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(dependencies geometry_msgs sensor_msgs std_msgs vision_msgs)
foreach(dependency ${dependencies})
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${dependencies})
ament_export_dependencies(rosidl_default_runtime)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})

if(NOT INTERFACES_ONLY)
  # Without this, ament would apply the setup.cfg beside this file, which is pip's, to each package.
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/setup.cfg "")
  foreach(package posecnn_ros jenga_select)
    ament_python_install_package(${package} SETUP_CFG ${CMAKE_CURRENT_BINARY_DIR}/setup.cfg)
  endforeach()

  # One program for each of setup.cfg's console scripts, run by the Python that runs this build.
  file(STRINGS setup.cfg scripts REGEX "^ +[a-z_]+ = [a-z_.]+:main$")
  foreach(script ${scripts})
    string(REGEX MATCH "([a-z_]+) = ([a-z_.]+)" _ "${script}")
    set(program ${CMAKE_CURRENT_BINARY_DIR}/programs/${CMAKE_MATCH_1})
    file(WRITE ${program} "#!${Python3_EXECUTABLE}\nfrom ${CMAKE_MATCH_2} import main\n\nraise SystemExit(main())\n")
    install(PROGRAMS ${program} DESTINATION lib/${PROJECT_NAME})
  endforeach()

  # What an installation can get wrong: the messages, the model and the nodes. `make test` runs the rest.
  if(BUILD_TESTING)
    find_package(ament_cmake_pytest REQUIRED)
    foreach(name config estimator bags nodes)
      ament_add_pytest_test(${name} test/test_${name}.py TIMEOUT 900 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    endforeach()
  endif()
endif()

ament_package()
