<!-- An eel of four links, 1.2 m long, that moves in a plane through a thick fluid. -->
<mujoco model="swimmer">
  <option timestep="0.02" density="1000" viscosity="0.05" gravity="0 0 0" integrator="implicit"/>
  <size njmax="8" nconmax="1"/>
  <default>
    <geom type="box" pos="-0.15 0 0" size="0.15 0.02 0.06" density="1000" contype="0" conaffinity="0"/>
    <joint axis="0 0 1"/>
    <default class="spine">
      <joint limited="true" range="-70 70" damping="0.3" armature="0.02"/>
    </default>
    <motor gear="1.5" ctrllimited="true" ctrlrange="-1 1"/>
  </default>
  <worldbody>
    <light pos="0 0 4"/>
    <body name="head">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <joint name="heading"/>
      <geom rgba="0.8 0.4 0.2 1"/>
      <body name="chest" pos="-0.3 0 0" childclass="spine">
        <joint name="neck"/>
        <geom/>
        <body name="belly" pos="-0.3 0 0">
          <joint name="waist"/>
          <geom/>
          <body name="tail" pos="-0.3 0 0">
            <joint name="hip"/>
            <geom/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="neck"/>
    <motor joint="waist"/>
    <motor joint="hip"/>
  </actuator>
</mujoco>
