"""Open3D's FPFH with RANSAC, then point-to-plane ICP, at the radii that its manual advises.

Its wheel needs the system's libusb.
"""

import numpy as np
import open3d

REQUIREMENTS = ["open3d-cpu"]


def prepare(source, target, voxel):
    methods, within = open3d.pipelines.registration, open3d.geometry.KDTreeSearchParamHybrid
    open3d.utility.random.seed(0)

    def work():
        whole = [
            open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
            for points in (source, target)
        ]
        thin = [cloud.voxel_down_sample(voxel) for cloud in whole]
        for cloud in (*thin, whole[1]):
            cloud.estimate_normals(within(2 * voxel, 30))
        features = [methods.compute_fpfh_feature(cloud, within(5 * voxel, 100)) for cloud in thin]
        checks = [
            methods.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            methods.CorrespondenceCheckerBasedOnDistance(1.5 * voxel),
        ]
        rough = methods.registration_ransac_based_on_feature_matching(
            *thin, *features, True, 1.5 * voxel, checkers=checks
        )
        planes = methods.TransformationEstimationPointToPlane()
        fine = methods.registration_icp(*whole, 0.4 * voxel, rough.transformation, planes)
        return {"pose": np.asarray(fine.transformation)}

    return work
