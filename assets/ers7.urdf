<?xml version="1.0"?>
<!-- A Sony ERS-7 from boxes, cylinders and spheres. The origin lies midway between the leg roots: x forward,
     y left, z up. Joint places, limits and speeds are the real robot's. Shapes, masses and torques are assumed.
     A limb's inertia includes its servo's gears; much less would also keep the contact solver from converging. -->
<robot name="ers7">
  <material name="shell"><color rgba="0.8 0.8 0.82 1"/></material>
  <material name="rubber"><color rgba="0.25 0.25 0.27 1"/></material>
  <material name="charcoal"><color rgba="0.12 0.12 0.13 1"/></material>

  <link name="trunk">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.85"/>
      <inertia ixx="0.0012" iyy="0.003" izz="0.0035" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="belly">
      <origin xyz="-0.005 0 0.002"/>
      <geometry><box size="0.14 0.084 0.062"/></geometry><material name="shell"/>
    </visual>
    <visual name="chest">
      <origin xyz="0.058 0 0.004"/>
      <geometry><sphere radius="0.043"/></geometry><material name="shell"/>
    </visual>
    <visual name="rump">
      <origin xyz="-0.068 0 0.003"/>
      <geometry><sphere radius="0.04"/></geometry><material name="shell"/>
    </visual>
    <visual name="back">
      <origin xyz="-0.018 0 0.034"/>
      <geometry><box size="0.076 0.034 0.006"/></geometry><material name="charcoal"/>
    </visual>
    <visual name="tail">
      <origin xyz="-0.128 0 0.046" rpy="0 -0.87266 0"/>
      <geometry><cylinder radius="0.005" length="0.076"/></geometry><material name="rubber"/>
    </visual>
    <collision name="trunk"><origin xyz="-0.003 0 0.002"/><geometry><box size="0.206 0.084 0.076"/></geometry></collision>
    <!-- The space that the legs sweep in a trot. It stands in for them against the ball and obstacles. -->
    <collision name="skirt"><origin xyz="0.019 0 -0.023"/><geometry><box size="0.28 0.2 0.11"/></geometry></collision>
  </link>

  <joint name="neck_tilt" type="revolute">
    <parent link="trunk"/><child link="collar"/><origin xyz="0.0675 0 0.0195"/><axis xyz="0 -1 0"/>
    <limit lower="-1.309" upper="0" velocity="3.19" effort="1.5"/>
  </joint>
  <link name="collar">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.03"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="collar">
      <origin xyz="0 0 0.027"/>
      <geometry><cylinder radius="0.026" length="0.01"/></geometry><material name="charcoal"/>
    </visual>
  </link>
  <joint name="head_pan" type="revolute">
    <parent link="collar"/><child link="neck"/><origin xyz="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.5359" upper="1.5359" velocity="10.06" effort="1.0"/>
  </joint>
  <link name="neck">
    <inertial>
      <origin xyz="0 0 0.04"/><mass value="0.04"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="neck">
      <origin xyz="0 0 0.04"/>
      <geometry><cylinder radius="0.02" length="0.06"/></geometry><material name="shell"/>
    </visual>
  </link>
  <joint name="head_nod" type="revolute">
    <parent link="neck"/><child link="head"/><origin xyz="0 0 0.08"/><axis xyz="0 -1 0"/>
    <limit lower="-0.2618" upper="0.7854" velocity="5.78" effort="1.0"/>
  </joint>
  <link name="head">
    <inertial>
      <origin xyz="0.02 0 -0.004"/><mass value="0.17"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="skull">
      <origin xyz="0.008 0 -0.002"/>
      <geometry><sphere radius="0.038"/></geometry><material name="shell"/>
    </visual>
    <visual name="muzzle">
      <origin xyz="0.05 0 -0.016" rpy="0 1.5708 0"/>
      <geometry><cylinder radius="0.021" length="0.05"/></geometry><material name="shell"/>
    </visual>
    <visual name="visor">
      <origin xyz="0.048 0 0.007" rpy="0 0.43633 0"/>
      <geometry><box size="0.044 0.03 0.012"/></geometry><material name="charcoal"/>
    </visual>
    <visual name="nose">
      <origin xyz="0.0705 0 -0.011"/>
      <geometry><sphere radius="0.009"/></geometry><material name="charcoal"/>
    </visual>
    <visual name="left_ear">
      <origin xyz="0 0.042 -0.01" rpy="0.27925 0.13963 0"/>
      <geometry><box size="0.032 0.005 0.062"/></geometry><material name="rubber"/>
    </visual>
    <visual name="right_ear">
      <origin xyz="0 -0.042 -0.01" rpy="-0.27925 0.13963 0"/>
      <geometry><box size="0.032 0.005 0.062"/></geometry><material name="rubber"/>
    </visual>
    <!-- Encloses the camera, so that it never enters a wall. -->
    <collision name="head"><origin xyz="0.038 0 -0.006"/><geometry><sphere radius="0.052"/></geometry></collision>
  </link>
  <joint name="camera" type="fixed">
    <parent link="head"/><child link="camera"/><origin xyz="0.08106 0 -0.0146"/>
  </joint>
  <link name="camera">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0"/>
      <inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="front_left_swing" type="revolute">
    <parent link="trunk"/><child link="front_left_root"/><origin xyz="0.065 0.0625 0"/><axis xyz="0 -1 0"/>
    <limit lower="-2.0071" upper="2.2689" velocity="4.87" effort="1.5"/>
  </joint>
  <link name="front_left_root">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.03"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="front_left_root">
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.025"/></geometry><material name="shell"/>
    </visual>
  </link>
  <joint name="front_left_spread" type="revolute">
    <parent link="front_left_root"/><child link="front_left_thigh"/><origin xyz="0 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-0.17453" upper="1.5359" velocity="5.28" effort="1.5"/>
  </joint>
  <link name="front_left_thigh">
    <inertial>
      <origin xyz="0.004 0 -0.035"/><mass value="0.06"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="front_left_thigh">
      <origin xyz="0.005 0 -0.04" rpy="0 -0.12915 0"/>
      <geometry><cylinder radius="0.019" length="0.076"/></geometry><material name="shell"/>
    </visual>
  </link>
  <joint name="front_left_knee" type="revolute">
    <parent link="front_left_thigh"/><child link="front_left_shin"/><origin xyz="0.009 0 -0.0695"/><axis xyz="0 -1 0"/>
    <limit lower="-0.43633" upper="2.1293" velocity="5.28" effort="1.5"/>
  </joint>
  <link name="front_left_shin">
    <inertial>
      <origin xyz="0 0.002 -0.033"/><mass value="0.05"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="front_left_shin">
      <origin xyz="-0.0018 0.0017 -0.024" rpy="0.069813 0.076794 0"/>
      <geometry><cylinder radius="0.014" length="0.066"/></geometry><material name="shell"/>
    </visual>
    <visual name="front_left_paw">
      <origin xyz="-0.005 0.0047 -0.0652"/>
      <geometry><sphere radius="0.012"/></geometry><material name="rubber"/>
    </visual>
    <collision name="front_left_shin"><origin xyz="0 0 -0.008"/><geometry><sphere radius="0.019"/></geometry></collision>
    <collision name="front_left_paw"><origin xyz="-0.005 0.0047 -0.0652"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>

  <joint name="front_right_swing" type="revolute">
    <parent link="trunk"/><child link="front_right_root"/><origin xyz="0.065 -0.0625 0"/><axis xyz="0 -1 0"/>
    <limit lower="-2.0071" upper="2.2689" velocity="4.87" effort="1.5"/>
  </joint>
  <link name="front_right_root">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.03"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="front_right_root">
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.025"/></geometry><material name="shell"/>
    </visual>
  </link>
  <joint name="front_right_spread" type="revolute">
    <parent link="front_right_root"/><child link="front_right_thigh"/><origin xyz="0 0 0"/><axis xyz="-1 0 0"/>
    <limit lower="-0.17453" upper="1.5359" velocity="5.28" effort="1.5"/>
  </joint>
  <link name="front_right_thigh">
    <inertial>
      <origin xyz="0.004 0 -0.035"/><mass value="0.06"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="front_right_thigh">
      <origin xyz="0.005 0 -0.04" rpy="0 -0.12915 0"/>
      <geometry><cylinder radius="0.019" length="0.076"/></geometry><material name="shell"/>
    </visual>
  </link>
  <joint name="front_right_knee" type="revolute">
    <parent link="front_right_thigh"/><child link="front_right_shin"/><origin xyz="0.009 0 -0.0695"/><axis xyz="0 -1 0"/>
    <limit lower="-0.43633" upper="2.1293" velocity="5.28" effort="1.5"/>
  </joint>
  <link name="front_right_shin">
    <inertial>
      <origin xyz="0 -0.002 -0.033"/><mass value="0.05"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="front_right_shin">
      <origin xyz="-0.0018 -0.0017 -0.024" rpy="-0.069813 0.076794 0"/>
      <geometry><cylinder radius="0.014" length="0.066"/></geometry><material name="shell"/>
    </visual>
    <visual name="front_right_paw">
      <origin xyz="-0.005 -0.0047 -0.0652"/>
      <geometry><sphere radius="0.012"/></geometry><material name="rubber"/>
    </visual>
    <collision name="front_right_shin"><origin xyz="0 0 -0.008"/><geometry><sphere radius="0.019"/></geometry></collision>
    <collision name="front_right_paw"><origin xyz="-0.005 -0.0047 -0.0652"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>

  <joint name="rear_left_swing" type="revolute">
    <parent link="trunk"/><child link="rear_left_root"/><origin xyz="-0.065 0.0625 0"/><axis xyz="0 1 0"/>
    <limit lower="-2.2689" upper="2.0071" velocity="4.87" effort="1.5"/>
  </joint>
  <link name="rear_left_root">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.03"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="rear_left_root">
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.025"/></geometry><material name="shell"/>
    </visual>
  </link>
  <joint name="rear_left_spread" type="revolute">
    <parent link="rear_left_root"/><child link="rear_left_thigh"/><origin xyz="0 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-0.17453" upper="1.5359" velocity="5.28" effort="1.5"/>
  </joint>
  <link name="rear_left_thigh">
    <inertial>
      <origin xyz="-0.004 0 -0.035"/><mass value="0.06"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="rear_left_thigh">
      <origin xyz="-0.005 0 -0.04" rpy="0 0.12915 0"/>
      <geometry><cylinder radius="0.019" length="0.076"/></geometry><material name="shell"/>
    </visual>
  </link>
  <joint name="rear_left_knee" type="revolute">
    <parent link="rear_left_thigh"/><child link="rear_left_shin"/><origin xyz="-0.009 0 -0.0695"/><axis xyz="0 1 0"/>
    <limit lower="-0.43633" upper="2.1293" velocity="5.28" effort="1.5"/>
  </joint>
  <link name="rear_left_shin">
    <inertial>
      <origin xyz="0 0.002 -0.033"/><mass value="0.05"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="rear_left_shin">
      <origin xyz="0.0049 0.0017 -0.024" rpy="0.069813 -0.20071 0"/>
      <geometry><cylinder radius="0.014" length="0.066"/></geometry><material name="shell"/>
    </visual>
    <visual name="rear_left_paw">
      <origin xyz="0.0135 0.0047 -0.0663"/>
      <geometry><sphere radius="0.012"/></geometry><material name="rubber"/>
    </visual>
    <collision name="rear_left_shin"><origin xyz="0 0 -0.008"/><geometry><sphere radius="0.019"/></geometry></collision>
    <collision name="rear_left_paw"><origin xyz="0.0135 0.0047 -0.0663"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>

  <joint name="rear_right_swing" type="revolute">
    <parent link="trunk"/><child link="rear_right_root"/><origin xyz="-0.065 -0.0625 0"/><axis xyz="0 1 0"/>
    <limit lower="-2.2689" upper="2.0071" velocity="4.87" effort="1.5"/>
  </joint>
  <link name="rear_right_root">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.03"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="rear_right_root">
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.025"/></geometry><material name="shell"/>
    </visual>
  </link>
  <joint name="rear_right_spread" type="revolute">
    <parent link="rear_right_root"/><child link="rear_right_thigh"/><origin xyz="0 0 0"/><axis xyz="-1 0 0"/>
    <limit lower="-0.17453" upper="1.5359" velocity="5.28" effort="1.5"/>
  </joint>
  <link name="rear_right_thigh">
    <inertial>
      <origin xyz="-0.004 0 -0.035"/><mass value="0.06"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="rear_right_thigh">
      <origin xyz="-0.005 0 -0.04" rpy="0 0.12915 0"/>
      <geometry><cylinder radius="0.019" length="0.076"/></geometry><material name="shell"/>
    </visual>
  </link>
  <joint name="rear_right_knee" type="revolute">
    <parent link="rear_right_thigh"/><child link="rear_right_shin"/><origin xyz="-0.009 0 -0.0695"/><axis xyz="0 1 0"/>
    <limit lower="-0.43633" upper="2.1293" velocity="5.28" effort="1.5"/>
  </joint>
  <link name="rear_right_shin">
    <inertial>
      <origin xyz="0 -0.002 -0.033"/><mass value="0.05"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual name="rear_right_shin">
      <origin xyz="0.0049 -0.0017 -0.024" rpy="-0.069813 -0.20071 0"/>
      <geometry><cylinder radius="0.014" length="0.066"/></geometry><material name="shell"/>
    </visual>
    <visual name="rear_right_paw">
      <origin xyz="0.0135 -0.0047 -0.0663"/>
      <geometry><sphere radius="0.012"/></geometry><material name="rubber"/>
    </visual>
    <collision name="rear_right_shin"><origin xyz="0 0 -0.008"/><geometry><sphere radius="0.019"/></geometry></collision>
    <collision name="rear_right_paw"><origin xyz="0.0135 -0.0047 -0.0663"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>
</robot>
