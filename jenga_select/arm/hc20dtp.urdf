<?xml version="1.0"?>
<!-- The Yaskawa HC20DTP. Dimensions and limits are Yaskawa's; each link is the box that holds it. -->
<robot name="hc20dtp">
  <material name="shell"><color rgba="0.85 0.87 0.9 1"/></material>
  <link name="base_link">
    <visual><origin xyz="-0.031 0 0.108"/><geometry><box size="0.368 0.316 0.216"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.031 0 0.108"/><geometry><box size="0.368 0.316 0.216"/></geometry></collision>
  </link>
  <link name="link_1">
    <visual><origin xyz="0 -0.0205 -0.016"/><geometry><box size="0.322 0.343 0.334"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.0205 -0.016"/><geometry><box size="0.322 0.343 0.334"/></geometry></collision>
  </link>
  <link name="link_2">
    <visual><origin xyz="-0.0175 -0.276 0.401"/><geometry><box size="0.305 0.22 1.072"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0175 -0.276 0.401"/><geometry><box size="0.305 0.22 1.072"/></geometry></collision>
  </link>
  <link name="link_3">
    <visual><origin xyz="0.018 -0.037 0"/><geometry><box size="0.3 0.296 0.248"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.018 -0.037 0"/><geometry><box size="0.3 0.296 0.248"/></geometry></collision>
  </link>
  <link name="link_4">
    <visual><origin xyz="-0.326 -0.061 0"/><geometry><box size="0.81 0.314 0.192"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.326 -0.061 0"/><geometry><box size="0.81 0.314 0.192"/></geometry></collision>
  </link>
  <link name="link_5">
    <visual><origin xyz="-0.0205 -0.015 -0.002"/><geometry><box size="0.219 0.24 0.22"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0205 -0.015 -0.002"/><geometry><box size="0.219 0.24 0.22"/></geometry></collision>
  </link>
  <link name="link_6">
    <visual><origin xyz="0.1365 -0.0065 0"/><geometry><box size="0.127 0.171 0.158"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.1365 -0.0065 0"/><geometry><box size="0.127 0.171 0.158"/></geometry></collision>
  </link>
  <link name="base"/>
  <link name="flange"/>
  <link name="tool0"/>
  <joint name="joint_1" type="revolute">
    <parent link="base_link"/><child link="link_1"/><origin xyz="0 0 0.380"/><axis xyz="0 0 1"/>
    <limit lower="-3.665191" upper="3.665191" velocity="1.396263" effort="917.28"/>
  </joint>
  <joint name="joint_2" type="revolute">
    <parent link="link_1"/><child link="link_2"/><origin xyz="0 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-3.141593" upper="3.141593" velocity="1.396263" effort="1223.04"/>
  </joint>
  <joint name="joint_3" type="revolute">
    <parent link="link_2"/><child link="link_3"/><origin xyz="0 0 0.820"/><axis xyz="0 -1 0"/>
    <limit lower="-1.169371" upper="4.310963" velocity="2.094395" effort="642.88"/>
  </joint>
  <joint name="joint_4" type="revolute">
    <parent link="link_3"/><child link="link_4"/><origin xyz="0.880 0 0"/><axis xyz="-1 0 0"/>
    <limit lower="-3.665191" upper="3.665191" velocity="2.268928" effort="368.48"/>
  </joint>
  <joint name="joint_5" type="revolute">
    <parent link="link_4"/><child link="link_5"/><origin xyz="0 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-3.141593" upper="3.141593" velocity="3.141593" effort="141.12"/>
  </joint>
  <joint name="joint_6" type="revolute">
    <parent link="link_5"/><child link="link_6"/><origin xyz="0 0 0"/><axis xyz="-1 0 0"/>
    <limit lower="-3.665191" upper="3.665191" velocity="3.141593" effort="141.12"/>
  </joint>
  <joint name="base_link-base" type="fixed">
    <parent link="base_link"/><child link="base"/><origin xyz="0 0 0.380"/>
  </joint>
  <joint name="link_6-flange" type="fixed">
    <parent link="link_6"/><child link="flange"/><origin xyz="0.200 0 0"/>
  </joint>
  <joint name="flange-tool0" type="fixed">
    <parent link="flange"/><child link="tool0"/><origin rpy="3.141592653589793 -1.5707963267948966 0"/>
  </joint>
</robot>
