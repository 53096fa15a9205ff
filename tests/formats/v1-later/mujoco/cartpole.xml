<!-- A pole that hangs from a cart on an endless rail, which is drawn only in part. -->
<mujoco model="cartpole">
  <option timestep="0.02"/>
  <size njmax="8" nconmax="1"/>
  <default>
    <geom contype="0" conaffinity="0"/>
  </default>
  <worldbody>
    <light pos="0 -2 4"/>
    <geom name="rail" type="capsule" fromto="-2.2 0 1.2 2.2 0 1.2" size="0.015"/>
    <body name="cart" pos="0 0 1.2">
      <joint name="slide" type="slide" axis="1 0 0" damping="0.1"/>
      <geom type="box" size="0.15 0.1 0.06" mass="1"/>
      <body name="pole" euler="0 180 0">
        <joint name="hinge" type="hinge" axis="0 1 0" damping="0.001"/>
        <geom type="capsule" fromto="0 0 0 0 0 1" size="0.025" mass="0.1" rgba="0.8 0.4 0.2 1"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="push" joint="slide" gear="10" ctrllimited="true" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
