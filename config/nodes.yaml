# Every parameter of every node, at its default. Copy this file, edit it, and launch with params:=FILE.
# Arguments given to a launch file, such as model:= and mode:=, take precedence.

/**/camera_node:
  ros__parameters:
    # A new folder, in which to record the camera's topics as a bag.
    record: ""
    # A bag, a BOP folder or image, a RealSense recording, or 'demo'; empty takes the camera.
    source: ""
    # A part of the colour topic's name, for a bag with several.
    camera: ""
    # The camera's serial number; empty takes the first found.
    serial: ""
    # Of the camera's colour image. 160 to 1920.
    width: 640
    # Of the camera's colour image. 120 to 1080.
    height: 480
    # Frames a second, from the camera or of a dataset's photograph. 1 to 90.
    fps: 30
    # Seconds for which each photograph of a dataset is shown. 0 to 3600.
    hold: 1.0
    # Start a dataset or recording again at its end, instead of stopping.
    loop: true

/**/posecnn_node:
  ros__parameters:
    # A model folder; empty takes the built-in brick.
    model: ""
    # A folder of meshes, for a model that holds none.
    meshes: ""
    # Poses that score less are not reported. 0 to 1.
    min_score: 0.45
    # Perturbed starts for a pose that does not convince and can get no close look. 0 to 11.
    perturbations: 7
    # How a close look ties pixels to the surface. One of codes, coordinates, none.
    matching: "codes"
    # Threads for the network and the refinement; 0 takes the cores, up to 8. 0 to 64.
    threads: 0
    # Where the networks run; cuda needs onnxruntime-gpu. One of cpu, cuda.
    device: "cpu"
    # Wait for depth and refine with it; false works from colour alone.
    use_depth: true
    # While the picture does not change, test the last poses again and spare the networks.
    reuse: true

/**/selector_node:
  ros__parameters:
    # How objects are filtered and ranked. One of stack, paper, swapped, inertial, vision, confidence, random.
    rule: "stack"
    # The most targets; 0 means five by the stack rule, and three by the others. 0 to 1000.
    top_k: 0
    # The least visible share of a target's outline. 0 to 1.
    min_visibility: 0.8
    # The least score of a target's pose. 0 to 1.
    min_target_score: 0.6
    # Radians that the approach may lean from straight down. 0 to 3.15.
    max_tilt: 0.9
    # A gripper's name or kind; empty takes the first that fits. A cell file overrides it.
    gripper: ""
    # A YAML file of grippers; empty takes the built-in ones.
    grippers_file: ""
    # A model folder; empty takes the built-in brick.
    model: ""
    # A folder of meshes, for a model that holds none.
    meshes: ""
    # A cell file, or 'simulated' for sim_node's.
    cell: ""
    # A file that `jenga calibrate` wrote, in place of any that the cell file names.
    calibration: ""
    # Rank this Detection3DArray topic instead of posecnn_node's scenes.
    detections_topic: ""
    # Check those detections against the camera's depth.
    use_depth: true
    # The frame of the published poses; empty keeps the camera's.
    target_frame: ""
    # The frame of the region of interest; empty means that there is no region.
    region_frame: ""
    # The region's least x, y and z.
    region_min: [0.0, 0.0, 0.0]
    # The region's greatest x, y and z.
    region_max: [0.0, 0.0, 0.0]

/**/arm_node:
  ros__parameters:
    # A model folder; empty takes the built-in brick.
    model: ""
    # A folder of meshes, for a model that holds none.
    meshes: ""
    # A cell file, or 'simulated' for sim_node's.
    cell: ""
    # A file that `jenga calibrate` wrote, in place of any that the cell file names.
    calibration: ""
    # A gripper's name or kind; empty takes the first that fits. A cell file overrides it.
    gripper: ""
    # step asks before each move and goes slowly; dry_run only shows a path. One of run, step, dry_run.
    mode: "run"
    # The file that keeps the places taken and the load; empty takes a real cell's default.
    journal: ""

/**/sim_node:
  ros__parameters:
    # A model folder; empty takes the built-in brick.
    model: ""
    # A folder of meshes, for a model that holds none.
    meshes: ""
    # A new folder, in which to record the camera's topics as a bag.
    record: ""
    # In the stack. 1 to 36.
    objects: 9
    # Of the stack, its looks and the camera's errors.
    seed: 0
    # A gripper's name or kind; empty takes the first that fits.
    gripper: ""
    # Lay out the calibration board instead, and mount the camera 10 mm and 2 degrees off.
    board: false
    # Simulated seconds in a real one, at most. 0.1 to 20.
    speed: 1.0
    # Pictures in a simulated second. 1 to 30.
    fps: 2.0
